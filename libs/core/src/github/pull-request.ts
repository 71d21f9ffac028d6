// A pull request as it was read from GitHub, and which one a branch or a webhook means.
import {
  CHECK_RUNS_MAX,
  type CheckOutcome,
  type GitHubHint,
  LABEL_LENGTH_MAX,
  type PrResult,
  type PullRequest,
} from "@bestir/protocol";
import type { Ci, CiState } from "./ci.ts";

const GRACE_MIN_MS = 2_000;
const GRACE_MAX_MS = 120_000;

/** What is cheap to ask of a hundred pull requests at once. */
export interface PullRequestHead {
  readonly id: string;
  readonly number: number;
  readonly title: string;
  readonly url: string;
  readonly state: "open" | "closed" | "merged";
  readonly headSha: string;
  /** Whose repository its branch is in. Null once a fork has been deleted. */
  readonly headOwner: string | null;
  readonly isFromFork: boolean;
  readonly base: string;
  readonly mergeCommit: string | null;
  readonly isDraft: boolean;
  readonly hasConflict: boolean;
  readonly isQueued: boolean;
  readonly hasAutoMerge: boolean;
  readonly review: "approved" | "changes_requested" | "review_required" | null;
  /** Differs after any comment or review. */
  readonly revision: string;
}

export interface PullRequestDetails extends PullRequestHead {
  readonly ci: Ci;
  /** GitHub's `mergeStateStatus`, in lower case. */
  readonly mergeState: string;
  readonly hasQueue: boolean;
  readonly allowsAutoMerge: boolean;
  readonly mergeMethod: "merge" | "squash" | "rebase";
}

export type PullRequestReading<Value> =
  | { readonly kind: "ok"; readonly value: Value }
  | Extract<PrResult, { kind: "absent" | "unavailable" }>;

/** A branch's name alone does not say which pull request is meant, since any fork may have one like it. */
export interface BranchRef {
  readonly branch: string;
  /** Whose repositories it may be in, in lower case. */
  readonly owners: readonly string[];
  /** The branch's commit here. A pull request at that commit is its own, from whatever fork. */
  readonly tip?: string | undefined;
  /** For a branch that is not here at all: any one fork's will do. */
  readonly orAnyFork?: boolean | undefined;
}

/** The open pull request of a branch, or else its latest. `pulls` are those of that name, newest first. */
export function pullRequestOfBranch<Head extends PullRequestHead>(
  pulls: readonly Head[],
  { branch, owners, tip, orAnyFork }: BranchRef,
  repository: { owner: string; defaultBranch: string | null },
): Head | null {
  // A repository that has moved still answers to the owner that its remote names.
  const ownerOf = (pull: Head): string =>
    (pull.isFromFork ? (pull.headOwner ?? "") : repository.owner).toLowerCase();
  const own = pulls.filter((pull) => owners.includes(ownerOf(pull)) || pull.headSha === tip);
  const isOneFork = orAnyFork === true && new Set(pulls.map(ownerOf)).size === 1;
  const meant = own.length === 0 && isOneFork ? pulls : own;
  // A main branch lives on, so a pull request that was once made from it says nothing of it now.
  const isCurrent = (pull: Head): boolean => pull.isFromFork || branch !== repository.defaultBranch;
  return meant.find(({ state }) => state === "open") ?? meant.find(isCurrent) ?? null;
}

const OUTCOMES: Readonly<Record<CiState, CheckOutcome>> = {
  ...{ failed: "fail", cancelled: "fail", held: "pending", pending: "pending" },
  ...{ passed: "pass", skipped: "pass" },
};

const VERDICTS: Readonly<Record<Ci["verdict"], Pick<PullRequest, "checks" | "noVerdict">>> = {
  pass: { checks: "pass" },
  fail: { checks: "fail" },
  pending: { checks: "pending" },
  held: { checks: "pending", noVerdict: "awaits-approval" },
  none: { checks: null },
  unreadable: { checks: null, noVerdict: "unreadable" },
};

/** As a terminal's snapshot and a wait see it. */
export function pullRequestView(pull: PullRequestDetails): PullRequest {
  const { number, state, headSha, hasConflict, ci } = pull;
  const label = (text: string): string => text.slice(0, LABEL_LENGTH_MAX);
  return {
    ...{ number, title: label(pull.title), url: label(pull.url), state, headSha },
    ...VERDICTS[ci.verdict],
    ...(hasConflict && { hasConflict }),
    checkRuns: ci.results
      .slice(0, CHECK_RUNS_MAX)
      .map((result) => ({ name: label(result.name), outcome: OUTCOMES[result.state] })),
  };
}

/** How long a pull request or its checks may take to appear, before their absence means anything. */
export function graceMsFor(pollMs: number): number {
  return Math.min(Math.max(4 * pollMs, GRACE_MIN_MS), GRACE_MAX_MS);
}

/**
 * Whether a hint may be about this branch, whose pull request was last seen as `known`. A branch is
 * matched in any repository, since a fork's has another name and a needless look costs little.
 */
export function hintConcerns(
  hint: GitHubHint,
  branch: string | null,
  known: Pick<PullRequestHead, "url" | "number" | "headSha"> | null,
): boolean {
  if (branch !== null && hint.branches.includes(branch)) return true;
  if (known === null) return false;
  const isThere = known.url.toLowerCase().includes(`/${hint.repository.toLowerCase()}/pull/`);
  return (
    hint.commits.includes(known.headSha) || (isThere && hint.pullRequests.includes(known.number))
  );
}
