import type { SessionSpec } from "@bestir/protocol";
import { listOf } from "../text.ts";

const BRANCH_PREFIX = "bestir";
const SLUG_LENGTH_MAX = 32;

/** Git keeps no `bestir/x` beside a branch called `bestir`, so there a dash takes the slash's place. */
export function worktreeBranch(id: string, name: string | null, prefixIsTaken: boolean): string {
  const words =
    (name ?? "")
      .toLowerCase()
      .slice(0, SLUG_LENGTH_MAX)
      .match(/[a-z0-9]+/g) ?? [];
  return `${BRANCH_PREFIX}${prefixIsTaken ? "-" : "/"}${[...words, id].join("-")}`;
}

/** The worktree and the folder of a session that works where the session `owner` does, but apart from it. */
export function placeLike(
  owner: string,
  { cwd, worktree }: SessionSpec,
  id: string,
  name: string,
): Pick<SessionSpec, "cwd" | "worktree"> {
  if (worktree === undefined) return { cwd };
  const path = worktree.path.slice(0, -owner.length) + id;
  const branch = worktreeBranch(id, name, !worktree.branch.startsWith(`${BRANCH_PREFIX}/`));
  return { cwd: path + cwd.slice(worktree.path.length), worktree: { ...worktree, path, branch } };
}

export const WORKTREE_PREFIX_REF: string = `refs/heads/${BRANCH_PREFIX}`;

/** A child's branch starts with its parent's commits, so finding them there does not mean merged. */
export function isSessionBranch(ref: string): boolean {
  return /^refs\/heads\/bestir[/-](.*-)?[a-z0-9]{10}$/.test(ref);
}

/** What stands between a worktree and its removal. Empty lists and zeros are all clear. */
export interface WorktreeFacts {
  /** Whoever works in it or is to, each as a phrase such as "process 12". */
  readonly users: readonly string[];
  readonly locked: boolean;
  /** Such as a rebase. */
  readonly operation: string | null;
  readonly changed: readonly string[];
  readonly untracked: readonly string[];
  readonly ignored: readonly string[];
  /** Files that git has been told not to look at, so that it cannot say whether they changed. */
  readonly unwatched: readonly string[];
  /** Submodules and other repositories inside it, whose commits would go with it. */
  readonly repositories: readonly string[];
  readonly stashes: number;
  /** Each line of work that is neither merged nor pushed. A null branch is a detached HEAD. */
  readonly unmerged: readonly { branch: string | null; tip: string }[];
}

/** Why a worktree must stay. It may go only if there is no reason at all. */
export function reasonsToKeep(facts: WorktreeFacts, { ignored }: { ignored: boolean }): string[] {
  const about = (list: readonly string[], phrase: string, remedy = ""): string[] =>
    list.length === 0 ? [] : [`${phrase} ${listOf([...list])}${remedy}`];
  return [
    ...about(facts.users, "in use by"),
    ...(facts.locked ? ["locked with `git worktree lock`"] : []),
    ...(facts.operation === null ? [] : [`a ${facts.operation} is under way`]),
    ...about(facts.changed, "uncommitted changes to"),
    ...about(facts.untracked, "untracked files:"),
    ...about(ignored ? [] : facts.ignored, "ignored files:", " (--ignored lets them go)"),
    ...about(facts.unwatched, "git is told not to check"),
    ...about(facts.repositories, "a submodule or repository inside:"),
    ...(facts.stashes > 0 ? ["a stash was made on its branch"] : []),
    ...facts.unmerged.map(
      ({ branch, tip }) =>
        `${branch ?? `the detached commit ${tip.slice(0, 10)}`} is neither merged nor pushed`,
    ),
  ];
}
