import * as z from "zod";
import { LABEL_LENGTH_MAX, PATH_LENGTH_MAX } from "./terminal.ts";

const Path = z.string().max(PATH_LENGTH_MAX);
const Ref = z.string().max(LABEL_LENGTH_MAX);
export const WORKTREE_NEWS_LENGTH_MAX = 2_000;

/** Asks for a git worktree and a branch of the session's own, in the repository of its folder. */
export const WorktreeRequest = z.object({
  /** What the branch starts from. By default, the folder's HEAD. */
  base: Ref.refine(
    (ref) => /^[^-\p{Cc}]\P{Cc}*$/u.test(ref),
    "Give --base a branch, a tag or a commit.",
  ).optional(),
});
export type WorktreeRequest = z.infer<typeof WorktreeRequest>;

/** Fixed by the session's host at dispatch. The worktree itself is made at the first launch. */
export const Worktree = z.object({
  path: Path,
  branch: Ref,
  /** The git folder that all of the repository's worktrees share. */
  repository: Path,
  /** The commit that the branch starts from. */
  base: Ref,
  /** The full name of the ref that gave that commit, if one did. */
  baseRef: Ref.nullable(),
  /** True if `baseRef` is read again when the session starts, as for one that waits or lands. */
  isBaseLate: z.boolean().optional(),
  /** The checkout that it was asked for from, whose `.worktreeinclude` names files to copy. */
  source: Path.optional(),
});
export type Worktree = z.infer<typeof Worktree>;

/** What a session has made in its worktree, as its parent is told. */
export const WorktreeNews = z.object({
  /** The one that is checked out, which the agent may have changed. Null for a detached HEAD. */
  branch: Ref.nullable(),
  /** The commits, the diffstat and what is uncommitted. It holds the agent's words. */
  changes: z.string().max(WORKTREE_NEWS_LENGTH_MAX),
});
export type WorktreeNews = z.infer<typeof WorktreeNews>;
