// Git and GitHub's `gh`, run unattended (`programs.ts`), and the worktrees that sessions work in.
// A worktree's life is `worktrees/plan.ts`, then `make.ts`, then `clean.ts`. `landing/` has
// the three places that a landing touches: the author's worktree, the candidate, and the target.
// `github/` reads and changes pull requests. Start there at `watch.ts`.

export { type Access, GitHub, GitHubError } from "./github/api.ts";
export {
  askToMerge,
  openPullRequest,
  stopMerging,
  updateBranch,
} from "./github/change-pull-request.ts";
export { readIssues } from "./github/issues.ts";
export { readPullRequests } from "./github/read-pull-requests.ts";
export { gitHubRemotes, knownHost, pageAt, pullOfBranch } from "./github/remotes.ts";
export { findCommit, type Run, readLog, readRun, readRuns } from "./github/runs.ts";
export { readTalk } from "./github/talk.ts";
export { PullRequestWatch, type Wish } from "./github/watch.ts";
export { followLanding, returnToAuthor } from "./landing/author.ts";
export { buildCandidate, commitsSince, withScratchCheckout } from "./landing/candidate.ts";
export { conflictedFiles } from "./landing/commit.ts";
export { commitLeftovers } from "./landing/leftovers.ts";
export {
  dropsOthersWork,
  fetchCommit,
  findPullRequestTarget,
  pushBranch,
  readBranch,
  requireGitHub,
} from "./landing/pull-request-branch.ts";
export { findTarget, moveTarget, readTarget, refOf } from "./landing/target.ts";
export { runGit } from "./programs.ts";
export { noteByProducts, sortChanges } from "./worktrees/by-products.ts";
export {
  type Cleaned,
  type CleanOptions,
  cleanWorktrees,
  holdsUnmergedWork,
  type Occupant,
  removeSpentWorktree,
} from "./worktrees/clean.ts";
export {
  changeOf,
  type Range,
  rangeOfWorktree,
  rangeSince,
  worktreeNews,
  writeDiff,
} from "./worktrees/diff.ts";
export { furnish } from "./worktrees/furnish.ts";
export { Git, SLOW_GIT_TIMEOUT_MS, topOf } from "./worktrees/git.ts";
export { ensureWorktree, type MadeWorktree, type Start } from "./worktrees/make.ts";
export { ownCheckoutOf, planWorktree } from "./worktrees/plan.ts";
export { withPortsOf } from "./worktrees/ports.ts";
export { withWorktreeLock } from "./worktrees/records.ts";
export { hasSubmodules, unpushedSubmodules } from "./worktrees/submodules.ts";
