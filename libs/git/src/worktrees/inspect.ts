import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { isSessionBranch, type WorktreeFacts } from "@bestir/core";
import { isPresent } from "@bestir/machine";
import type { Worktree } from "@bestir/protocol";
import { sortChanges } from "./by-products.ts";
import { Git, gitFolderOf } from "./git.ts";
import { type Change, readStatus } from "./status.ts";
import { hasUnpushed } from "./submodules.ts";

/** By the file that git keeps while each is under way. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  BISECT_LOG: "bisect",
} as const;

export interface Inspection extends Omit<WorktreeFacts, "users"> {
  readonly head: { branch: string | null; tip: string };
}

/** All that git and the folder can tell. It writes nothing, and throws if any of it cannot be read. */
export async function inspect(env: NodeJS.ProcessEnv, worktree: Worktree): Promise<Inspection> {
  const { path } = worktree;
  const git = Git.at(path, env);
  const [{ branch, tip, changes }, index, stashes] = await Promise.all([
    // Each flag overrides a setting by which git would keep quiet.
    readStatus(
      git,
      "--untracked-files=normal",
      "--ignored=traditional",
      "--ignore-submodules=none",
    ),
    git.lines("ls-files", "-v", "-z"),
    git.lines("stash", "list", "--format=%gs"),
  ]);
  const own = await readdir(await gitFolderOf(path));
  const marked = (...kinds: Change["kind"][]): string[] =>
    changes.flatMap((change) => (kinds.includes(change.kind) ? change.path : []));
  const branches = [worktree.branch, branch ?? "(no branch)"];
  const nested = await repositoriesIn(path);
  const withOwnWork: string[] = [];
  for (const name of nested) if (await holdsOwnWork(env, join(path, name))) withOwnWork.push(name);
  return {
    head: { branch, tip },
    locked: own.includes("locked"),
    operation: Object.entries(OPERATIONS).find(([file]) => own.includes(file))?.[1] ?? null,
    changed: marked("tracked", "conflicted"),
    untracked: marked("untracked"),
    ignored: marked("ignored"),
    unwatched: await unwatchedIn(path, index),
    // A submodule that is no longer checked out still has its commits among the worktree's own files.
    repositories:
      nested.length === 0 && own.includes("modules") ? ["(not checked out)"] : withOwnWork,
    stashes: stashes.filter((subject) => branches.some((name) => subject.includes(` ${name}: `)))
      .length,
    unmerged: await unmergedIn(git, worktree, { branch, tip }),
  };
}

/** Those marked assume-unchanged or skip-worktree, less what a sparse checkout has left out. */
async function unwatchedIn(path: string, index: readonly string[]): Promise<string[]> {
  const present: string[] = [];
  for (const file of index.filter((line) => /^[a-zS]/.test(line)).map((line) => line.slice(2))) {
    if (await isPresent(join(path, file))) present.push(file);
  }
  return present;
}

/** Git says nothing of one in an ignored folder, so the folders are walked. Links are not followed. */
async function repositoriesIn(top: string): Promise<string[]> {
  const found: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    const entries = await readdir(folder, { withFileTypes: true });
    if (folder !== top && entries.some(({ name }) => name === ".git")) {
      found.push(relative(top, folder));
      continue;
    }
    for (const entry of entries) if (entry.isDirectory()) folders.push(join(folder, entry.name));
  }
  return found;
}

/** A submodule holds none while its remote has all its commits. Its changes show in the worktree's status. */
async function holdsOwnWork(env: NodeJS.ProcessEnv, folder: string): Promise<boolean> {
  const git = Git.at(folder, env);
  if ((await new Git(folder, env).text("rev-parse", "--show-superproject-working-tree")) === "")
    return true;
  return hasUnpushed(git, "HEAD", "--branches", "--tags", "--glob=refs/stash*");
}

/** Whether a worktree has changes, or commits that are neither merged nor pushed. It is quicker than `inspect`. */
export async function hasUnmerged(env: NodeJS.ProcessEnv, worktree: Worktree): Promise<boolean> {
  const { own, tip, branch } = await sortChanges(worktree.path, env);
  if (own.length > 0) return true;
  const git = Git.at(worktree.path, env);
  return tip !== worktree.base && (await unmergedIn(git, worktree, { tip, branch })).length > 0;
}

type Line = Inspection["head"];

async function unmergedIn(git: Git, worktree: Worktree, head: Line): Promise<Line[]> {
  const lines = [head];
  const { branch: ownBranch } = worktree;
  const ownTip = head.branch === ownBranch ? null : await git.commitOf(`refs/heads/${ownBranch}`);
  if (ownTip !== null) lines.push({ branch: ownBranch, tip: ownTip });
  const own = lines.map(({ branch }) => `refs/heads/${branch}`);
  const unmerged: Line[] = [];
  for (const line of lines) {
    const holders = await refsHolding(git, line.tip);
    const isHeld = holders.some(
      (ref) => ref === worktree.baseRef || !(own.includes(ref) || isSessionBranch(ref)),
    );
    const hasNothingNew = line.tip === worktree.base && holders.length > 0;
    // After a squash the commits themselves survive only on their branch.
    if (
      isHeld ||
      hasNothingNew ||
      (line.branch !== null && (await isSquashed(git, worktree, line.tip)))
    )
      continue;
    unmerged.push(line);
  }
  // A commit that was made on a detached HEAD and then left is known only to this worktree's log.
  const moves = await git.lines(
    "log",
    "--walk-reflogs",
    "--no-show-signature",
    "--format=%gs",
    "HEAD",
    "--",
  );
  const left = moves.flatMap(
    (move) => /^checkout: moving from ([0-9a-f]{40,}) /.exec(move)?.[1] ?? [],
  );
  for (const tip of new Set(left)) {
    if (tip !== head.tip && (await refsHolding(git, tip)).length === 0)
      unmerged.push({ branch: null, tip });
  }
  return unmerged;
}

export function refsHolding(git: Git, commit: string): Promise<string[]> {
  const among = ["refs/heads", "refs/remotes"];
  return git.lines("for-each-ref", "--format=%(refname)", `--contains=${commit}`, ...among);
}

/**
 * Whether the base, its upstream or a remote's main branch has each file that `tip` changed just as
 * `tip` has it. One that has changed again since leaves that unknown, and so not merged.
 */
async function isSquashed(git: Git, { base, baseRef }: Worktree, tip: string): Promise<boolean> {
  const between = (from: string, to: string): Promise<string[]> =>
    git.lines("diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to);
  const patterns = [...(baseRef === null ? [] : [baseRef]), "refs/remotes/*/HEAD"];
  const targets = await git.lines("for-each-ref", "--format=%(refname)%0a%(upstream)", ...patterns);
  for (const target of new Set(targets)) {
    if ((await git.commitOf(target)) === null) continue;
    const changed = await between((await git.textOrNull("merge-base", target, tip)) ?? base, tip);
    const differing = new Set(await between(tip, target));
    if (changed.length > 0 && !changed.some((file) => differing.has(file))) return true;
  }
  return false;
}
