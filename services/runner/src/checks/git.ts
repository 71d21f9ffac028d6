import { runGit } from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { type CheckSetting, found, outputOf, unreadable } from "./finding.ts";

const COMMITS_SHOWN_MAX = 20;

export async function gitClean(setting: CheckSetting): Promise<Finding> {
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
export async function gitPushed(commit: string, setting: CheckSetting): Promise<Finding> {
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
