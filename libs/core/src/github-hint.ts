import type { GitHubHint, PullRequest } from "@bestir/protocol";

/**
 * Whether a hint may be about this branch, whose pull request was last seen as `known`. A branch is
 * matched in any repository, since a fork's has another name and a needless look costs little.
 */
export function hintConcerns(hint: GitHubHint, branch: string, known: PullRequest | null): boolean {
  if (hint.branches.includes(branch)) return true;
  if (known === null) return false;
  const isThere = known.url.toLowerCase().includes(`/${hint.repository.toLowerCase()}/pull/`);
  return (
    hint.commits.includes(known.headSha) || (isThere && hint.pullRequests.includes(known.number))
  );
}
