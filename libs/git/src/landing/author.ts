// Bringing the target into an author's own worktree: to meet a problem there, or once its work has landed.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { sortChanges } from "../worktrees/by-products.ts";
import { Git } from "../worktrees/git.ts";
import { hasSubmodules } from "../worktrees/submodules.ts";
import { mergeInto } from "./commit.ts";

/** Brings the target into the author's worktree, so that it meets what the candidate met. Says what to do next. */
export async function returnToAuthor(
  path: string,
  env: NodeJS.ProcessEnv,
  { work, onto, name }: { work: string; onto: string; name: string },
): Promise<string> {
  const git = Git.at(path, env);
  try {
    await bringIn(path, env, { work, commit: onto }, () => mergeInto(git, onto, `Merge ${name}`));
    if ((await git.commitOf("MERGE_HEAD")) === onto) {
      return `${name} is being merged in your worktree. Edit those files to keep what both sides meant, and remove the conflict markers. You need not commit.`;
    }
    if (await git.contains("HEAD", onto)) return `Your worktree now has ${name} merged in.`;
  } catch {
    // The author can still merge by hand, and will see git's objection then.
  }
  return `Run \`git merge ${name}\` to see it in your worktree.`;
}

/** Moves the author's branch to what its work landed as, so that later work starts from there. */
export async function followLanding(
  path: string,
  env: NodeJS.ProcessEnv,
  work: string,
  landed: string,
): Promise<void> {
  if (work === landed) return;
  const reset = () => Git.at(path, env).text("reset", "--quiet", "--keep", landed);
  // One that has changed or gone is left as it is, and `bestir clean` says why it stays.
  await bringIn(path, env, { work, commit: landed }, reset).catch(() => {});
}

/** Runs `move`, which brings `commit` in, if the worktree is still just as it was submitted. */
async function bringIn(
  path: string,
  env: NodeJS.ProcessEnv,
  { work, commit }: { work: string; commit: string },
  move: () => Promise<unknown>,
): Promise<void> {
  const git = Git.at(path, env);
  const { tip, own, byProducts } = await sortChanges(path, env, () => true);
  if (tip !== work || own.some(({ kind }) => kind !== "untracked")) return;
  if (byProducts.length > 0) await clearWayFor(path, env, commit);
  await move();
  // Git leaves a submodule where it was, and the next commit would then move it back.
  if (await hasSubmodules(path)) await git.attempt("submodule", "update", "--recursive", "--quiet");
}

/** Undoes the by-products that git would refuse to overwrite, if they are surely nobody's work. */
async function clearWayFor(top: string, env: NodeJS.ProcessEnv, commit: string): Promise<void> {
  const git = Git.at(top, env);
  const differing = await git.lines("diff-tree", "-r", "-z", "--name-only", "HEAD", commit);
  const inTheWay = new Set(differing);
  const files = (await sortChanges(top, env)).byProducts.filter(({ path }) => inTheWay.has(path));
  const tracked = files.filter(({ kind }) => kind === "tracked");
  if (tracked.length > 0) await git.onPaths(tracked, "restore");
  for (const { kind, path } of files) if (kind === "untracked") await rm(join(top, path));
}
