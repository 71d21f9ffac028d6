// Landing by way of a pull request: what it says, and what to do while it is open and has no news.
import type { PullRequestEntry } from "@bestir/protocol";
import type { PullRequestDetails } from "../github/pull-request.ts";
import type { Session } from "../ledger/state.ts";
import { type DoneClaim, isCommand, uncheckedDone, workOf } from "../sessions/session.ts";
import { excerpt, oneLine } from "../text.ts";

const TITLE_LENGTH_MAX = 120;
/** GitHub takes 65,536 characters, and a command's output grows as it is indented. */
const BODY_LENGTH_MAX = 12_000;

export const UNREADABLE_CHECKS =
  "The token that gh uses may not read checks, and no fine-grained one may. Log in with `gh auth login`, or use a classic token.";

/** The latest pull request that Bestir has opened for the session. */
export function pullRequestOf({ items }: Session): PullRequestEntry | null {
  return items.flatMap(({ pullRequests }) => [...pullRequests.values()]).at(-1) ?? null;
}

/** Whether all that is left of its `done` is up to GitHub, which can take days. */
export function awaitsPullRequest(session: Session): boolean {
  const claim = uncheckedDone(session);
  return claim?.item.pullRequests.has(claim.report.id) ?? false;
}

/** Whether that pull request was for work that has ended. Its closing then says nothing of the current work. */
export function isForEndedWork({ items }: Session, number: number): boolean {
  const opener =
    items.findLast(({ pullRequests }) =>
      [...pullRequests.values()].some((entry) => entry.number === number),
    ) ??
    // A crash can keep a pull request's number from being stored.
    items.findLast(({ candidates }) => candidates.length > 0);
  // Work that was superseded goes on in the follow-up, and ends when that does.
  return items
    .slice(opener?.position ?? items.length)
    .some(({ outcome }) => outcome !== null && outcome.kind !== "superseded");
}

/** `subject` is that of the work's first commit, and `repository` is the `owner/name` that it goes to. */
export function pullRequestText(
  session: Session,
  { report }: DoneClaim,
  subject: string,
  repository: string,
): { title: string; body: string } {
  const { issue, name, agent } = session.spec;
  // Bestir's own commit is named after the session, and by default that name says nothing.
  const saysNothing =
    subject.trim() === "" || (subject === name && name.endsWith(`-${session.id.slice(0, 4)}`));
  const task = /\S.*/.exec(
    workOf(session).dispatch.prompt ?? session.first.dispatch.prompt ?? "",
  )?.[0];
  const title = oneLine(
    issue?.title ?? (saysNothing ? (task ?? agent) : subject),
    TITLE_LENGTH_MAX,
  );
  const text = excerpt(report.text, BODY_LENGTH_MAX);
  const isHere = issue?.repository.toLowerCase() === repository.toLowerCase();
  // It comes first, since a report can leave a code block open.
  const closes = issue ? `Closes ${isHere ? "" : issue.repository}#${issue.number}.` : "";
  const account = isCommand(session) ? text.replace(/^(?=.)/gm, "    ") : text;
  return { title: title || name, body: [closes, account].filter(Boolean).join("\n\n") };
}

export type MergeStep =
  /** `standing` finishes the sentence "Pull request #7 ...". With a `remedy`, only a person can move it on. */
  | { readonly do: "wait"; readonly standing: string; readonly remedy?: string }
  | { readonly do: "merge" }
  /** Has GitHub merge the base into it. */
  | { readonly do: "update" };

interface Circumstances {
  readonly autoMerge: boolean;
  /** Whether GitHub has been asked to merge it for this `done`. */
  readonly wasAsked: boolean;
  /** Whether its checks have had time to appear. */
  readonly isSettled: boolean;
}

const wait = (standing: string, remedy?: string): MergeStep => ({ do: "wait", standing, remedy });
const TELL_AUTHOR =
  "Its author has been told, and changed nothing. Mend it, or `bestir send` it more.";

/** For an open pull request whose author has been told all that there is to tell. */
export function nextMergeStep(pull: PullRequestDetails, around: Circumstances): MergeStep {
  const { ci, review, mergeState } = pull;
  if (pull.isQueued) return wait("is in the merge queue");
  if (pull.hasConflict) return wait("has a conflict", TELL_AUTHOR);
  if (ci.verdict === "fail") return wait("has a failed check", TELL_AUTHOR);
  if (ci.verdict === "held")
    return wait("has CI that awaits approval", "A maintainer must approve the run.");
  if (ci.verdict === "pending") return wait("has checks under way");
  const idle =
    ci.verdict === "unreadable"
      ? wait("has checks that cannot be read", UNREADABLE_CHECKS)
      : wait(review === null || review === "approved" ? "awaits a merge" : "awaits a review");
  if (!around.autoMerge || pull.isDraft || review === "changes_requested") return idle;

  if (around.wasAsked && !pull.hasAutoMerge) {
    return wait(
      "is no longer set to merge",
      "Somebody has turned that off. Merge it, or close it.",
    );
  }
  // A bot or a preview can pass before the workflows have so much as been queued.
  const isTested =
    ci.verdict === "pass" && ci.results.some(({ event }) => event === "pull_request");
  if (!isTested && !around.isSettled) return wait("may yet have checks");
  // GitHub never brings a branch up to date by itself, even with auto-merge on.
  if (mergeState === "behind" && !pull.hasQueue) return { do: "update" };
  if (pull.hasAutoMerge) return wait("will merge once GitHub's rules are met");
  const isReady = mergeState === "clean" || mergeState === "has_hooks";
  // With unreadable checks, this state is the only sign that one has failed.
  const hasPassedAnyway = mergeState === "unstable" && ci.verdict === "pass";
  const canBeLeftToGitHub = ["blocked", "behind"].includes(mergeState) && pull.allowsAutoMerge;
  return isReady || hasPassedAnyway || canBeLeftToGitHub ? { do: "merge" } : idle;
}
