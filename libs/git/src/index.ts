// Git and GitHub's `gh`, run unattended (`programs.ts`), and the worktrees that sessions work in.
// A worktree's life is `worktrees/plan.ts`, then `make.ts`, then `clean.ts`.

export { runGh, runGit } from "./programs.ts";
export {
  type Cleaned,
  type CleanOptions,
  cleanWorktrees,
  type Occupant,
} from "./worktrees/clean.ts";
export { Git } from "./worktrees/git.ts";
export { WorktreeMaker } from "./worktrees/make.ts";
export { worktreeNews } from "./worktrees/news.ts";
export { planWorktree } from "./worktrees/plan.ts";
