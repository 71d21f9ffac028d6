// The landing queues: one for each repository and target, oldest `done` first.
import { type CheckResult, Refusal, type Target } from "@bestir/protocol";
import { resultsFor } from "../checks/results.ts";
import { checksDue } from "../checks/rounds.ts";
import type { Session } from "../ledger/state.ts";
import {
  currentLaunch,
  type DoneClaim,
  hasEnded,
  latestItem,
  lineageOf,
  nameOf,
} from "../sessions/session.ts";
import { isLandingCheck, targetName, targetOf } from "./gate.ts";
import { awaitsPullRequest } from "./pull-request.ts";
import { withdrawnDone } from "./withdrawn.ts";

export interface Landing extends DoneClaim {
  readonly session: Session;
  readonly queue: string;
  readonly target: Target;
  /** The commit that was submitted. */
  readonly work: string;
  /** How its checks stand. The landing is the last, and all before it have passed. */
  readonly results: CheckResult[];
  /** Its `done` no longer stands, so all that is left is to stop it, or to find that it has happened. */
  readonly isWithdrawn: boolean;
}

/** The landing that a session waits for, once everything else that it is held to has passed. */
export function landingOf(session: Session): Landing | null {
  return landingFor(session, checksDue(session), false);
}

/** What its host is to see to next. A landing that was withdrawn is stopped before another begins. */
export function landingDue(session: Session): Landing | null {
  return landingFor(session, withdrawnDone(session), true) ?? landingOf(session);
}

function landingFor(
  session: Session,
  claim: DoneClaim | null,
  isWithdrawn: boolean,
): Landing | null {
  const target = claim && targetOf(claim.item);
  const work = claim?.item.submissions.get(claim.report.id)?.commit;
  const { worktree } = session.spec;
  if (!claim || !target || work === undefined || worktree === undefined) return null;
  const results = resultsFor(claim.item, claim.report.id);
  if (results.some(({ check, result }) => result !== "pass" && !isLandingCheck(check))) return null;
  const queue = `${target.pr ? "pull requests into " : ""}${targetName(target)} in ${worktree.repository}`;
  return { ...claim, session, queue, target, work, results, isWithdrawn };
}

/** Whether it is landing, and will soon have. A pull request can take days. */
export function isLandingSoon(session: Session): boolean {
  return landingOf(session)?.results.at(-1)?.pending === true && !awaitsPullRequest(session);
}

export function byAge(a: Landing, b: Landing): number {
  return a.report.seq - b.report.seq;
}

/** Whether its process, worktree and branch have served their purpose. */
export function isSpent(session: Session): boolean {
  const { outcome, landed } = latestItem(session);
  if (outcome === null) return false;
  return session.spec.reviews !== undefined || (outcome.kind === "done" && landed !== null);
}

export function mayRemoveWorktree(session: Session): boolean {
  return isSpent(session) && currentLaunch(session) === null;
}

/** A session whose own work is gated must not get round that by way of a child that lands for it. */
export function refuseOwnTarget(
  parent: Session | null,
  repository: string | undefined,
  target: Target | undefined,
): void {
  const gated = (parent === null ? [] : lineageOf(parent)).find((session) => {
    const own = hasEnded(session) ? null : targetOf(latestItem(session));
    return (
      own !== null &&
      own.branch === target?.branch &&
      session.spec.worktree?.repository === repository
    );
  });
  if (gated === undefined) return;
  throw new Refusal(
    `${nameOf(gated)} lands on that branch itself, through its own checks. Land this on ${gated.spec.worktree?.branch} instead.`,
  );
}
