import { excerpt, spanOf } from "@bestir/core";
import { runGit } from "@bestir/git";
import { type Environment, failureOf, type ProgramResult, runCommand } from "@bestir/machine";
import { CHECK_OUTPUT_LENGTH_MAX, type Finding } from "@bestir/protocol";

/** Where a check runs, and for how long at most. */
export interface CheckOptions {
  readonly cwd: string;
  readonly env: Environment;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export function found(result: Finding["result"], summary: string, output: string = ""): Finding {
  return { result, summary, output: excerpt(output, CHECK_OUTPUT_LENGTH_MAX) };
}

/** The check could be read, but has no result yet. */
export function pending(summary: string, output: string = ""): Finding {
  return { ...found("unknown", summary, output), pending: true };
}

/** What a program printed, if it succeeded. */
export function outputOf(result: ProgramResult): string | null {
  return result.kind === "exited" && result.code === 0 ? result.stdout.trimEnd() : null;
}

const COMMITS_SHOWN_MAX = 20;

/** Passes if git lists nothing. */
async function gitListsNothing(
  args: string[],
  setting: CheckOptions,
  words: { pass: string; fail: string },
): Promise<Finding> {
  const result = await runGit(args, setting);
  const listed = outputOf(result);
  if (listed === null) return found("unknown", "git gave no answer", failureOf(result));
  return listed === "" ? found("pass", words.pass) : found("fail", words.fail, listed);
}

export function gitClean(setting: CheckOptions): Promise<Finding> {
  // Spelt out, since a repository's own settings can hide both.
  const flags = ["--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
  const words = { pass: "nothing is changed or untracked", fail: "there are uncommitted changes" };
  return gitListsNothing(["status", ...flags], setting, words);
}

/** Whether a remote has the commit, as of the last push or fetch. */
export function gitPushed(commit: string, setting: CheckOptions): Promise<Finding> {
  const log = ["log", "--format=%h %s", `-${COMMITS_SHOWN_MAX}`];
  const words = { pass: "a remote has every commit", fail: "there are commits that no remote has" };
  return gitListsNothing([...log, commit, "--not", "--remotes", "--"], setting, words);
}

/** `EX_TEMPFAIL`, with which a command says that it is too early to tell. */
const NOT_YET_EXIT_CODE = 75;

/** Runs a shell command, and leaves nothing of it running. It is a check of `session`'s. */
export async function commandSucceeds(
  command: string,
  session: string,
  setting: CheckOptions,
): Promise<Finding> {
  const { end, output } = await runCommand("/bin/sh", ["-c", command], {
    ...setting,
    outputLengthMax: CHECK_OUTPUT_LENGTH_MAX,
    leftovers: "end",
    mark: `${setting.env.BESTIR_HOME}:${session}`,
  });
  if (end === "timed-out") {
    return found("unknown", `it did not finish within ${spanOf(setting.timeoutMs)}`, output);
  }
  if ("signal" in end) return found("unknown", `it was ended by ${end.signal}`, output);
  if (end.code === NOT_YET_EXIT_CODE) return pending(`exit code ${end.code}, not yet`, output);
  return found(end.code === 0 ? "pass" : "fail", `exit code ${end.code}`, output);
}
