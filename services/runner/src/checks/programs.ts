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

export const NO_GITHUB_REMOTE = "it is on no GitHub host that gh is logged in to";

export function found(result: Finding["result"], summary: string, output: string = ""): Finding {
  return { result, summary, output: excerpt(output, CHECK_OUTPUT_LENGTH_MAX) };
}

/** The check could be read, but has no result yet. */
export function pending(summary: string, output: string = ""): Finding {
  return { ...found("unknown", summary, output), pending: true };
}

function unreadable(program: string, result: ProgramResult): Finding {
  return found("unknown", `${program} gave no answer`, failureOf(result));
}

/** What a program printed, if it succeeded. */
export function outputOf(result: ProgramResult): string | null {
  return result.kind === "exited" && result.code === 0 ? result.stdout.trimEnd() : null;
}

const COMMITS_SHOWN_MAX = 20;

export async function gitClean(setting: CheckOptions): Promise<Finding> {
  // Spelt out, since a repository's own settings can hide both.
  const flags = ["--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
  const result = await runGit(["status", ...flags], setting);
  const changes = outputOf(result);
  if (changes === null) return unreadable("git", result);
  return changes === ""
    ? found("pass", "nothing is changed or untracked")
    : found("fail", "there are uncommitted changes", changes);
}

/** Whether a remote has the commit, as of the last push or fetch. */
export async function gitPushed(commit: string, setting: CheckOptions): Promise<Finding> {
  const range = [commit, "--not", "--remotes", "--"];
  const result = await runGit(
    ["log", "--format=%h %s", `-${COMMITS_SHOWN_MAX}`, ...range],
    setting,
  );
  const commits = outputOf(result);
  if (commits === null) return unreadable("git", result);
  return commits === ""
    ? found("pass", "a remote has every commit")
    : found("fail", "there are commits that no remote has", commits);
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
