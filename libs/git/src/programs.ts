import { type ProgramOptions, type ProgramResult, runProgram } from "@bestir/machine";

/** Messages are matched in English, a reader takes no lock against the user, and nobody is there to ask. */
const GIT_UNATTENDED = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };

/** Runs git for its answer. Never rejects. */
export function runGit(args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { GIT_INDEX_FILE: _index, ...env } = options.env;
  return runProgram("git", args, { ...options, env: { ...env, ...GIT_UNATTENDED } });
}

const GH_UNATTENDED = { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", NO_COLOR: "1" };

/** Runs GitHub's CLI so that what it prints can be parsed, whatever the user has set. Never rejects. */
export function runGh(args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { GH_FORCE_TTY: _tty, CLICOLOR_FORCE: _colour, GH_DEBUG: _debug, ...env } = options.env;
  return runProgram("gh", args, { ...options, env: { ...env, ...GH_UNATTENDED } });
}
