import { excerpt, oneLine } from "@bestir/core";
import { WORKTREE_NEWS_LENGTH_MAX, type Worktree, type WorktreeNews } from "@bestir/protocol";
import { Git } from "./git.ts";

const COMMITS_SHOWN_MAX = 10;
const FILES_SHOWN_MAX = 10;
const LINE_LENGTH_MAX = 80;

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
