// `await ci` and `await pr`: when they are over, and who is told when nothing is going to end them.
import type { Checkout, HoldUpEntry, PullRequest, SettleEntry } from "@bestir/protocol";
import { UNREADABLE_CHECKS } from "../landing/pull-request.ts";
import { headerFor, type Session, type Wait } from "../ledger/state.ts";
import { excerpt } from "../text.ts";
import { WAKE_TEXT_LENGTH_MAX } from "../wakes/wakes.ts";

const SHORT_SHA_LENGTH = 7;
/** A cause that comes and goes is noted no more often than this for one wait. */
const HOLD_UPS_MAX = 200;

export type Ending = Pick<SettleEntry, "headline" | "text" | "news">;

/** Why a wait is getting nowhere. */
interface Cause {
  /** The same for as long as it is the same cause. */
  readonly key: string;
  readonly text: string;
  /** Who can mend it. */
  readonly isFor: "agent" | "person";
  /** False if it may yet pass by itself, as when checks are slow to start. */
  readonly isSure: boolean;
}

/** When a wait is looked at, and how long a cause that may pass is given to do so. */
export interface WaitClock {
  readonly now: number;
  readonly graceMs: number;
}

export function pullRequestEnding(
  session: Session,
  wait: Wait,
  seen: Checkout,
  clock: WaitClock,
): Ending | null {
  const pull = currentPull(wait, seen);
  const verdict = pull && wait.entry.on.kind === "ci" ? newVerdict(session, pull) : null;
  if (pull?.checks === "fail" && verdict !== null) return verdict;
  // What passes beside a conflict is not all of CI, since no `pull_request` workflow has run.
  const cause = causeOf(wait, seen);
  if (cause?.isFor === "agent" && isDue(cause, wait, clock) && !wasTold(session, cause.key)) {
    return { headline: cause.text, text: pull?.url ?? "", news: cause.key };
  }
  return verdict ?? closing(wait, seen);
}

/** The entry that says what now holds a wait up, or that nothing does. Null if that is known already. */
export function holdUpEntry(
  session: Session,
  wait: Wait,
  seen: Checkout,
  clock: WaitClock,
): HoldUpEntry | null {
  const last = wait.holdUp;
  const number = (last?.number ?? 0) + 1;
  if (seen.pr.kind === "pending" || number > HOLD_UPS_MAX) return null;
  const cause = causeOf(wait, seen);
  // An agent that was told, and waits again, is not going to mend it.
  const isForPerson = cause !== null && (cause.isFor === "person" || wasTold(session, cause.key));
  const needsPerson = isForPerson && isDue(cause, wait, clock);
  if (cause?.key === last?.cause?.key && (!needsPerson || last?.needsPerson)) return null;
  return {
    ...{ ...headerFor(session, clock.now), item: wait.entry.item },
    ...{ type: "hold-up", wait: wait.entry.id, number, needsPerson },
    cause: cause && { key: cause.key, text: cause.text },
  };
}

function isDue(cause: Cause, { holdUp }: Wait, { now, graceMs }: WaitClock): boolean {
  return cause.isSure || (holdUp?.cause?.key === cause.key && now - holdUp.at >= graceMs);
}

function wasTold(session: Session, news: string): boolean {
  return session.waits.some(({ settle }) => settle?.news === news);
}

function branchOf({ entry: { on } }: Wait): string | null {
  return "branch" in on ? on.branch : null;
}

/** A folder that has moved to another branch says nothing of this one, and nor does an earlier push. */
function currentPull(wait: Wait, { branch, pr }: Checkout): PullRequest | null {
  if (branch !== branchOf(wait) || pr.kind !== "ok") return null;
  return wait.entry.staleCommits?.includes(pr.value.headSha) ? null : pr.value;
}

function causeOf(wait: Wait, seen: Checkout): Cause | null {
  const { pr } = seen;
  const inTime = (key: string, text: string): Cause => {
    return { key: `${key} ${branchOf(wait)}`, text, isFor: "agent", isSure: false };
  };
  if (pr.kind === "pending") return null;
  if (pr.kind === "unavailable") {
    const text = `GitHub cannot be read: ${pr.detail ?? pr.code}`;
    const isSure = pr.code === "not-installed" || pr.code === "not-authenticated";
    return { key: pr.code, text, isFor: "person", isSure };
  }
  if (seen.branch !== branchOf(wait)) {
    return inTime("moved", "The folder has left the branch. Check it out, and wait again.");
  }
  if (pr.kind !== "ok") {
    return inTime("absent", "The branch has no pull request. Push it, open one, and wait again.");
  }
  const pull = currentPull(wait, seen);
  return pull?.state === "open" ? causeIn(pull, wait.entry.on.kind === "ci") : null;
}

function causeIn(pull: PullRequest, isForCi: boolean): Cause | null {
  const { number, url, headSha, hasConflict, checks, noVerdict } = pull;
  const about = (kind: string, text: string) => ({ key: `${url} ${headSha} ${kind}`, text });
  if (hasConflict) {
    const text = `Pull request #${number} conflicts with its base, so GitHub will neither run its workflows nor merge it. Merge the base in, and push.`;
    return { ...about("conflict", text), isFor: "agent", isSure: true };
  }
  if (!isForCi) return null;
  if (noVerdict !== undefined) {
    const text =
      noVerdict === "unreadable"
        ? UNREADABLE_CHECKS
        : `CI waits for a maintainer to approve it, at ${url}`;
    return { ...about(noVerdict, text), isFor: "person", isSure: true };
  }
  if (checks !== null) return null;
  const text = `No CI has run on pull request #${number}, and none is under way. It may have no workflow for this change.`;
  return { ...about("no-checks", text), isFor: "agent", isSure: false };
}

/** Once for each commit and verdict, so a rerun that fails again, or a stale result, wakes nobody. */
function newVerdict(session: Session, pr: PullRequest): Ending | null {
  if (pr.checks !== "pass" && pr.checks !== "fail") return null;
  const news = `${pr.url} ${pr.headSha} ${pr.checks}`;
  if (wasTold(session, news)) return null;
  const commit = pr.headSha.replace(/[^0-9a-f]/g, "").slice(0, SHORT_SHA_LENGTH);
  const verdict = pr.checks === "pass" ? "passed" : "failed";
  const failed = pr.checkRuns.filter(({ outcome }) => outcome === "fail");
  const text = [...new Set(failed.map(({ name }) => `Failed: ${name}`)), pr.url].join("\n");
  const headline = `CI ${verdict} on commit ${commit} of pull request #${pr.number}.`;
  return { headline, text: excerpt(text, WAKE_TEXT_LENGTH_MAX), news };
}

/** A pull request that is no longer open will have no further checks, but for those under way. */
function closing(wait: Wait, { branch, pr }: Checkout): Ending | null {
  if (branch !== branchOf(wait) || pr.kind !== "ok") return null;
  const { state, number, url, checks, noVerdict } = pr.value;
  const isRunning = wait.entry.on.kind === "ci" && checks === "pending" && noVerdict === undefined;
  if (state === "open" || isRunning) return null;
  const how = state === "merged" ? "was merged" : "was closed without being merged";
  return { headline: `Pull request #${number} ${how}.`, text: url };
}
