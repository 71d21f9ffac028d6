// Committing what an author left in its worktree, since a sandboxed agent may be unable to.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sortChanges } from "../worktrees/by-products.ts";
import { Git, gitFolderOf } from "../worktrees/git.ts";
import type { Change } from "../worktrees/status.ts";
import { asCommitter } from "./commit.ts";

const MARKER = /^(<{7}|>{7})( |$)/m;
/** These leave HEAD at a commit that is not the author's whole work. */
const UNFINISHED = { "rebase-merge": "rebase", "rebase-apply": "rebase", BISECT_LOG: "bisect" };

interface LeftoverOptions {
  /** Commits whatever state it is in, to keep it and not to land it. */
  readonly asItIs?: boolean;
  /** As for `sortChanges`. */
  isDecided?(report: string): boolean;
}

/** Commits all that the author changed, which also ends a merge. Gives the commit and the one before, or what to mend first. */
export async function commitLeftovers(
  path: string,
  env: NodeJS.ProcessEnv,
  message: string,
  { asItIs = false, isDecided }: LeftoverOptions = {},
): Promise<{ commit: string; before: string } | { obstacle: string }> {
  const { tip, own, byProducts } = await sortChanges(path, env, isDecided);
  const folder = await gitFolderOf(path);
  const state = await readdir(folder);
  const isMerging = state.includes("MERGE_HEAD");
  // `git add` takes a file for resolved whatever it holds, but the merge's message still names it.
  const note = isMerging ? await readFile(join(folder, "MERGE_MSG"), "utf8").catch(() => "") : "";
  const obstacle = asItIs ? null : await obstacleIn(path, state, own, note);
  if (obstacle !== null) return { obstacle };

  const isAddable = ({ submodule, isUnstaged }: Change): boolean =>
    isUnstaged && submodule?.hasMoved !== false;
  const added = own.filter((change) => isAddable(change) || change.kind === "conflicted");
  if (!isMerging && added.length === 0 && !own.some(({ isStaged }) => isStaged)) {
    return { commit: tip, before: tip };
  }
  const git = Git.at(path, env);
  if (byProducts.length === 0) await git.text("add", "--all");
  else if (added.length > 0) await git.onPaths(added, "add", "--all");
  const words = isMerging ? ["--no-edit"] : ["--message", message];
  const { code, output } = await asCommitter(git, "commit", "--quiet", "--allow-empty", ...words);
  if (code !== 0) throw new Error(output);
  return { commit: await git.text("rev-parse", "HEAD"), before: tip };
}

async function obstacleIn(
  top: string,
  state: readonly string[],
  changes: readonly Change[],
  mergeMessage: string,
): Promise<string | null> {
  const [, operation] = Object.entries(UNFINISHED).find(([name]) => state.includes(name)) ?? [];
  if (operation !== undefined) return `A ${operation} is under way. Finish or abort it.`;

  const inner = changes.filter(({ path, submodule }) => submodule?.isEdited || path.endsWith("/"));
  if (inner.length > 0) {
    const names = inner.map(({ path }) => path).join("\n");
    return `No commit can hold what is inside these, as each is a repository of its own:\n${names}\nCommit and push it there, or take it away.`;
  }

  const conflicted = [
    ...changes.flatMap(({ kind, path }) => (kind === "conflicted" ? path : [])),
    ...[...mergeMessage.matchAll(/^\S\t(.+)$/gm)].flatMap(([, file]) => file ?? []),
  ];
  const marked: string[] = [];
  for (const file of new Set(conflicted)) {
    if (MARKER.test(await readFile(join(top, file), "utf8").catch(() => ""))) marked.push(file);
  }
  return marked.length > 0 ? `Conflict markers are left in:\n${marked.join("\n")}` : null;
}
