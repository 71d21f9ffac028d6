import { type GitHubHint, type PullRequest, parseCheck } from "@bestir/protocol";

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

/** The same for a check. The REF of a run may be `HEAD` or a tag, which no hint would name. */
export function hintConcernsCheck(hint: GitHubHint, text: string): boolean {
  const check = parseCheck(text);
  if (check?.kind !== "pr" && check?.kind !== "run") return false;
  const { kind, ref } = check;
  if (hint.branches.includes(ref.replace(/^[^/]*:/, ""))) return true;
  if (kind === "run") return hint.runEnded || hint.commits.some((sha) => sha.startsWith(ref));
  return hint.pullRequests.includes(Number(/\/pull\/(\d+)/.exec(ref)?.[1] ?? ref));
}
