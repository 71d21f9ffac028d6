import { realpath } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isSessionBranch, WORKTREE_PREFIX_REF, worktreeBranch } from "@bestir/core";
import type { Home } from "@bestir/machine";
import { messageOf, Refusal, type Worktree, type WorktreeRequest } from "@bestir/protocol";
import { Git } from "./git.ts";

interface WorktreeWish extends WorktreeRequest {
  readonly session: string;
  readonly name: string | null;
}

/**
 * Settles what a session's worktree will be, and makes nothing, since the dispatch may yet be
 * refused. The session is to work in the folder that stands for `cwd` there.
 */
export async function planWorktree(
  home: Home,
  env: NodeJS.ProcessEnv,
  cwd: string,
  { session, name, base: from = "HEAD" }: WorktreeWish,
): Promise<{ worktree: Worktree; cwd: string }> {
  const git = new Git(cwd, env);
  const place = await git.text("rev-parse", "--git-common-dir", "--show-prefix").catch((error) => {
    throw new Refusal(
      `--worktree needs git and a repository, and ${cwd} gave "${messageOf(error)}". Choose another --cwd.`,
    );
  });
  const [common = "", prefix = ""] = place.split("\n");
  const [base, ref, taken] = await Promise.all([
    git.commitOf(from),
    git.textOrNull("rev-parse", "--quiet", "--verify", "--symbolic-full-name", from),
    git.commitOf(WORKTREE_PREFIX_REF),
  ]).catch((error: unknown) => {
    throw new Refusal(`Cannot start from ${from} (${messageOf(error)}). Choose another --base.`);
  });
  if (base === null) {
    throw new Refusal(
      from === "HEAD"
        ? `The repository at ${cwd} has no commit yet. Make one first.`
        : `The repository at ${cwd} has no commit ${JSON.stringify(from)}. Fetch it, or choose another --base.`,
    );
  }
  const path = join(await realpath(home.root), "worktrees", session);
  const worktree = {
    path,
    branch: worktreeBranch(session, name, taken !== null),
    repository: await realpath(resolve(await realpath(cwd), common)),
    base,
    source: resolve(await realpath(cwd), prefix.replace(/[^/]+/g, "..")),
    baseRef: ref?.startsWith("refs/") ? ref : null,
  };
  return { worktree, cwd: resolve(path, prefix) };
}

/**
 * The checkout whose `.bestir.toml` counts for a folder: the repository's own, and so never a
 * worktree that an agent works in. Null outside a repository.
 */
export async function ownCheckoutOf(cwd: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  const git = new Git(cwd, env);
  const { code, output } = await git.attempt("worktree", "list", "--porcelain");
  // A bare repository has none of its own, so there the first that is no session's stands in.
  const [first = "", ...linked] = output.split("\n\n");
  const isUsers = (one: string): boolean => !isSessionBranch(/^branch (.*)$/m.exec(one)?.[1] ?? "");
  const block = /^bare$/m.test(first) ? linked.find(isUsers) : first;
  return (code === 0 && /^worktree (.*)$/m.exec(block ?? "")?.[1]) || null;
}
