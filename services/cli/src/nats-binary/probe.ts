import { isSupportedServer, SERVER_VERSION_MIN } from "@bestir/bus";
import { messageOf } from "@bestir/protocol";
import { outputOf } from "./output-of.ts";

export interface NatsBinary {
  path: string;
  /** Without a leading "v". */
  version: string;
}

/** A `problem` completes a sentence that starts with the file's name. */
export type Probe = { kind: "usable"; binary: NatsBinary } | { kind: "unusable"; problem: string };

export interface ProbeOptions {
  env: NodeJS.ProcessEnv;
  probeTimeoutMs: number;
}

/** Finds out whether a file is a server that Bestir can use, by asking it for its version. */
export async function probeServer(path: string, options: ProbeOptions): Promise<Probe> {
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
