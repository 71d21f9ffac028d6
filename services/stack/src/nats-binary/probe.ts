import { stripVTControlCharacters } from "node:util";
import { isSupportedServer, SERVER_VERSION_MIN } from "@bestir/bus";
import { type ProgramOptions, runProgram } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";

/** What is taken for granted about the machine. Tests replace it. */
export interface Machine {
  platform: string;
  arch: string;
  /** Searched after PATH. */
  systemFolders: string[];
  osReleasePath: string;
  probeTimeoutMs: number;
  stallTimeoutMs: number;
}

export interface Search extends Machine {
  env: NodeJS.ProcessEnv;
  progress: (line: string) => void;
}

export interface NatsBinary {
  path: string;
  /** Without a leading "v". */
  version: string;
}

/** A `problem` completes a sentence that starts with the file's name. */
export type Probe = { kind: "usable"; binary: NatsBinary } | { kind: "unusable"; problem: string };

/** Finds out whether a file is a server that Bestir can use, by asking it for its version. */
export async function probeServer(path: string, options: Search): Promise<Probe> {
  let output: string;
  try {
    output = await outputOf(path, ["--version"], {
      env: options.env,
      timeoutMs: options.probeTimeoutMs,
    });
  } catch (error) {
    return { kind: "unusable", problem: `failed on --version (${messageOf(error)})` };
  }
  const version = /^nats-server:? (?:version )?v?(\d+\.\d+\.\d+\S*)/m.exec(output)?.[1];
  if (version === undefined) return { kind: "unusable", problem: "is not a nats-server" };
  if (!isSupportedServer(version)) {
    return { kind: "unusable", problem: `is version ${version}, older than ${SERVER_VERSION_MIN}` };
  }
  return { kind: "usable", binary: { path, version } };
}

/** A complaint has to fit in a one-line refusal beside its remedy. */
const COMPLAINT_MAX_CHARACTERS = 240;

/** Resolves with what a program printed, or rejects with one line saying why it failed. */
export async function outputOf(
  program: string,
  args: string[],
  options: ProgramOptions,
): Promise<string> {
  const result = await runProgram(program, args, options);
  switch (result.kind) {
    case "exited":
      if (result.code === 0) return result.stdout;
      throw new Error(complaintIn(result.stderr) || `exit status ${result.code}`);
    case "not-installed":
      // The file may be there, and its interpreter or loader missing.
      throw new Error("it could not be started: ENOENT");
    case "timed-out":
      throw new Error(`it did not finish within ${options.timeoutMs / 1000} s`);
    case "failed":
      throw new Error(result.message);
  }
}

function complaintIn(stderr: string): string {
  const lines = stripVTControlCharacters(stderr)
    .trim()
    .split(/[\r\n]+/);
  // apt puts warnings first and marks the real cause with "E:".
  const complaint = lines.find((line) => line.startsWith("E: ")) ?? lines[0] ?? "";
  return complaint.slice(0, COMPLAINT_MAX_CHARACTERS);
}
