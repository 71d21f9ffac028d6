import { type ExecFileException, execFile } from "node:child_process";
import { stripVTControlCharacters } from "node:util";

/** Far more than a version or apt's configuration takes, yet it stops an endless writer. */
const OUTPUT_MAX_BYTES = 1024 * 1024;
/** A complaint has to fit in a one-line refusal beside its remedy. */
const COMPLAINT_MAX_CHARACTERS = 240;

export interface RunOptions {
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  cwd?: string;
}

/** Resolves with what a program printed, or rejects with one line saying why it failed. */
export function runProgram(program: string, args: string[], options: RunOptions): Promise<string> {
  const { env, cwd, timeoutMs } = options;
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { env, cwd, timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: OUTPUT_MAX_BYTES },
      (error, stdout, stderr) => {
        if (error === null) resolve(stdout);
        else reject(new Error(causeOf(error, stderr, timeoutMs)));
      },
    );
    child.stdin?.end();
  });
}

function causeOf(error: ExecFileException, stderr: string, timeoutMs: number): string {
  if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return "it printed too much";
  if (typeof error.code === "string") return `it could not be started: ${error.code}`;
  if (error.killed) return `it did not finish within ${timeoutMs / 1000} s`;
  if (error.signal) return `it was ended by ${error.signal}`;
  const lines = stripVTControlCharacters(stderr)
    .trim()
    .split(/[\r\n]+/);
  // apt puts warnings first and marks the real cause with "E:".
  const complaint = lines.find((line) => line.startsWith("E: ")) ?? lines[0];
  return complaint?.slice(0, COMPLAINT_MAX_CHARACTERS) || `exit status ${error.code}`;
}
