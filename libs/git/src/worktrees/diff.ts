// What a session has changed, as git shows it. Its checkout's index and files are only read.

import { createHash } from "node:crypto";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { excerpt, oneLine } from "@bestir/core";
import { ifPresent, isPresent } from "@bestir/machine";
import type { SubmissionEntry } from "@bestir/protocol";
import { WORKTREE_NEWS_LENGTH_MAX, type Worktree, type WorktreeNews } from "@bestir/protocol";
import { sortChanges } from "./by-products.ts";
import { Git, gitFolderOf } from "./git.ts";

const STAT_WIDTH = 100;
const COMMITS_SHOWN_MAX = 10;
const FILES_SHOWN_MAX = 10;
const LINE_LENGTH_MAX = 80;
/** Whatever the user has set, it is a patch that `git apply` takes. */
const PLAIN = [
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
  "--no-relative",
  "--src-prefix=a/",
  "--dst-prefix=b/",
];

/** From one commit to another, or with a null `to`, to the files of the checkout at `folder`. */
export interface Range {
  readonly folder: string;
  readonly from: string;
  readonly to: string | null;
}

/**
 * The work in a worktree, or on its branch once the worktree has gone. Null if both have. What it
 * has merged in from `upstream` is not its work.
 */
export async function rangeOfWorktree(
  env: NodeJS.ProcessEnv,
  worktree: Worktree,
  upstream: string | null,
): Promise<Range | null> {
  const { path, repository, branch, base } = worktree;
  const isThere = await isPresent(join(path, ".git"));
  const folder = isThere ? path : repository;
  const git = new Git(folder, env);
  const head = await git.commitOf(isThere ? "HEAD" : `refs/heads/${branch}`);
  if (head === null) return null;
  const merging = isThere ? await git.commitOf("MERGE_HEAD") : null;
  const tip = upstream === null ? null : await git.commitOf(upstream);
  const fork =
    tip && (await git.textOrNull("merge-base", tip, head, ...(merging ? [merging] : [])));
  // Once somebody has merged all of it, only its base still shows what it was.
  const isLater = !!fork && fork !== head && (await git.contains(fork, base));
  return { folder, from: isLater ? fork : base, to: isThere ? null : head };
}

/** All that has changed in a checkout since its commit of that instant. Null outside a repository. */
export async function rangeSince(
  env: NodeJS.ProcessEnv,
  cwd: string,
  at: number,
): Promise<Range | null> {
  const { code, output: folder } = await new Git(cwd, env).attempt("rev-parse", "--show-toplevel");
  if (code !== 0) return null;
  const git = Git.at(folder, env);
  // The reflog counts in seconds, so this is the one before.
  const then = `HEAD@{${new Date(at - 1_000).toISOString()}}`;
  const from =
    (await git.commitOf(then).catch(() => null)) ??
    (await git.commitOf("HEAD")) ??
    (await git.fed("").text("hash-object", "-t", "tree", "--stdin"));
  return { folder, from, to: null };
}

/** Writes the diff of a range, or its summary, to a file, since it can be of any size. */
export async function writeDiff(
  env: NodeJS.ProcessEnv,
  { folder, from, to }: Range,
  file: string,
  isStat: boolean,
): Promise<void> {
  const form = isStat ? [`--stat=${STAT_WIDTH}`] : [];
  const diff = ["-c", "core.quotePath=false", "diff", ...PLAIN, ...form, `--output=${file}`, from];
  if (to !== null) return void (await new Git(folder, env).text(...diff, to, "--"));

  // A copy of the index is told of the new files, and to overlook what set-ups and checks have changed.
  const index = `${file}.index`;
  const git = Git.at(folder, env, { index });
  try {
    await ifPresent(
      cp(join(await gitFolderOf(folder), "index"), index, { preserveTimestamps: true }),
    );
    const { own, byProducts } = await sortChanges(folder, env);
    const added = own.filter(({ kind, path }) => kind === "untracked" && !path.endsWith("/"));
    const overlooked = byProducts
      .filter(({ kind }) => kind === "tracked")
      .map(({ path }) => `${path}\0`);
    if (added.length > 0) await git.onPaths(added, "add", "--intent-to-add");
    if (overlooked.length > 0)
      await git
        .fed(overlooked.join(""))
        .text("update-index", "--assume-unchanged", "-z", "--stdin");
    await git.text(...diff, "--");
  } finally {
    await rm(index, { force: true });
  }
}

/** What has been done in a worktree since its base. */
export async function worktreeNews(
  env: NodeJS.ProcessEnv,
  { path, base }: Worktree,
): Promise<WorktreeNews> {
  const git = Git.at(path, env);
  const stat = `--stat=${LINE_LENGTH_MAX},,${FILES_SHOWN_MAX}`;
  const [branch, commits, diffstat, uncommitted] = await Promise.all([
    git.branch(),
    git.lines("log", "--no-show-signature", "--no-color", "--format=%h %s", `${base}..HEAD`, "--"),
    git.lines("diff", "--no-color", "--stat-graph-width=10", stat, base, "HEAD", "--"),
    git.lines("status", "--porcelain", "--untracked-files=normal"),
  ]);
  const counted = (count: number, noun: string): string =>
    `${count} ${noun}${count === 1 ? "" : "s"}`;
  const lines = [
    `${counted(commits.length, "commit")} since ${base.slice(0, 10)}`,
    ...commits.slice(0, COMMITS_SHOWN_MAX),
    ...(commits.length > COMMITS_SHOWN_MAX ? ["..."] : []),
    ...diffstat,
    ...(uncommitted.length > 0 ? [`Not committed: ${counted(uncommitted.length, "path")}`] : []),
  ];
  const changes = lines.map((line) => oneLine(line, LINE_LENGTH_MAX)).join("\n");
  return { branch, changes: excerpt(changes, WORKTREE_NEWS_LENGTH_MAX) };
}

type Change = NonNullable<SubmissionEntry["change"]>;

/** What `commit` changes since it left `base`, as a reviewer is shown it. */
export async function changeOf(git: Git, base: string, commit: string): Promise<Change> {
  const from = await git.text("merge-base", base, commit);
  const range = ["--no-color", "--no-ext-diff", "--no-textconv", from, commit, "--"];
  const stat = await git.text("diff", `--stat=${STAT_WIDTH}`, ...range);
  const [diff, bare] = await Promise.all([
    git.text("diff", ...range),
    git.text("diff", "--unified=0", "--binary", ...range),
    // A diff past what can be read is known by its commit alone, and is reviewed again after any change.
  ]).catch(() => ["(The diff is too large to show.)", commit]);
  const gist = (bare ?? "").replace(/^(@@|index) .*$/gm, "$1");
  return {
    patch: createHash("sha256").update(gist).digest("hex"),
    from,
    diff: `${stat}\n\n${diff}`,
  };
}
