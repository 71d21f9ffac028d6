// Bestir's own commits and merges.
import type { Git } from "../worktrees/git.ts";

/** The user's hooks are for their own commits, and so is the upkeep that git starts after each. */
const PLAIN = ["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"];
/** For a user who has never told git their name. */
const IDENTITY = ["-c", "user.name=Bestir", "-c", "user.email=bestir@localhost"];
const LACKS_IDENTITY = /^\*\*\* Please tell me who you are|^fatal: empty ident name/m;

/** Runs a git command that may commit. Git asks who is committing before it changes anything. */
export async function asCommitter(
  git: Git,
  ...args: string[]
): Promise<{ code: number; output: string }> {
  const result = await git.attempt(...PLAIN, ...args);
  const lacksIdentity = result.code !== 0 && LACKS_IDENTITY.test(result.output);
  return lacksIdentity ? git.attempt(...IDENTITY, ...PLAIN, ...args) : result;
}

/**
 * Merges a commit into a checkout, and gives the files that conflict. Their markers stay for the
 * author, since Bestir picks no side, not even one that git has on record.
 */
export async function merge(git: Git, commit: string, ...manner: string[]): Promise<string[]> {
  const { code, output } = await asCommitter(
    git,
    ...["-c", "rerere.enabled=false", "merge", "--quiet", "--ff", "--no-autostash"],
    ...["--no-verify-signatures", ...manner, commit],
  );
  const files = code === 0 ? [] : await conflictedFiles(git);
  if (code !== 0 && files.length === 0) throw new Error(output);
  return files;
}

export function mergeInto(git: Git, commit: string, message: string): Promise<string[]> {
  return merge(git, commit, "--no-squash", "--commit", "--message", message);
}

export function conflictedFiles(git: Git): Promise<string[]> {
  return git.lines("diff", "--name-only", "-z", "--diff-filter=U");
}
