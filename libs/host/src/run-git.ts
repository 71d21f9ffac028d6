import { type ProgramOptions, type ProgramResult, runProgram } from "./run-program.ts";

/** Messages are matched in English, a reader takes no lock against the user, and nobody is there to ask. */
const UNATTENDED = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };

/** Runs git for its answer. Never rejects. */
export function runGit(args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { GIT_INDEX_FILE: _index, ...env } = options.env;
  return runProgram("git", args, { ...options, env: { ...env, ...UNATTENDED } });
}
