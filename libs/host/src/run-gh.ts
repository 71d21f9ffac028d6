import { type ProgramOptions, type ProgramResult, runProgram } from "./run-program.ts";

const UNATTENDED = { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", NO_COLOR: "1" };

/** Runs GitHub's CLI so that what it prints can be parsed, whatever the user has set. Never rejects. */
export function runGh(args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { GH_FORCE_TTY: _tty, CLICOLOR_FORCE: _colour, GH_DEBUG: _debug, ...env } = options.env;
  return runProgram("gh", args, { ...options, env: { ...env, ...UNATTENDED } });
}
