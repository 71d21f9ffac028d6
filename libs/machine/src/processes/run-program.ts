import { type ExecFileException, execFile } from "node:child_process";

const OUTPUT_BYTES_MAX = 8 * 1024 * 1024;
/** A service started from a git hook inherits these, and they would override every folder. */
const REPOSITORY_OVERRIDES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GH_REPO"];

export type ProgramResult =
  | { kind: "exited"; code: number; stdout: string; stderr: string }
  | { kind: "not-installed" | "timed-out" | "failed"; message: string };

export type ProgramOptions = {
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  cwd?: string;
  signal?: AbortSignal;
  input?: string;
};

/** Runs a program to its end. Every failure is a result, so it never rejects. */
export function runProgram(
  program: string,
  args: string[],
  { timeoutMs, input, ...options }: ProgramOptions,
  onStart?: (pid: number) => void,
): Promise<ProgramResult> {
  const env = { ...options.env };
  for (const name of REPOSITORY_OVERRIDES) delete env[name];
  const limits = {
    timeout: timeoutMs,
    maxBuffer: OUTPUT_BYTES_MAX,
    killSignal: "SIGKILL",
  } as const;
  return new Promise<ProgramResult>((resolve) => {
    const child = execFile(
      program,
      args,
      { ...options, ...limits, env },
      (error, stdout, stderr) => {
        const code = error ? error.code : 0;
        if (typeof code === "number") resolve({ kind: "exited", code, stdout, stderr });
        else if (code === "ENOENT")
          resolve({ kind: "not-installed", message: `${program} not found` });
        else if (error?.killed) resolve({ kind: "timed-out", message: `${program} timed out` });
        else resolve({ kind: "failed", message: `${program} ${mishapOf(error)}` });
      },
    );
    if (child.pid !== undefined) onStart?.(child.pid);
    // A program may leave before it has read it all, and its result says why.
    child.stdin?.on("error", () => {}).end(input);
  }).catch((error: unknown) => ({ kind: "failed", message: String(error) }));
}

/** Node's own message for a signal is the command line, which gives no cause. */
function mishapOf(error: ExecFileException | null): string {
  if (error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return "printed too much";
  if (error?.code === "ABORT_ERR") return "was stopped";
  return error?.signal ? `was ended by ${error.signal}` : `could not be started: ${error?.code}`;
}
