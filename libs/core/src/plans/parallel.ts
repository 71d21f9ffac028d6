// A plan's `parallel` caps processes, whatever they are doing, since each holds memory while it lives.
import { awaitsPullRequest } from "../landing/pull-request.ts";
import { isSpent } from "../landing/queue.ts";
import type { Session } from "../ledger/state.ts";
import { currentLaunch, hasEnded, standingBlock } from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { parallelOf, planOver } from "./plan.ts";

/** The tasks and reviewers of the plan that have a process. */
export function liveUnder(plan: Session): Session[] {
  return plan.children
    .flatMap((task) => [task, ...task.children.filter(({ spec }) => spec.reviews)])
    .filter((session) => currentLaunch(session) !== null);
}

/** Work that has begun goes first, so that tasks finish rather than pile up. Then the plan's order. */
export function byPlaceInLine(a: Session, b: Session): number {
  const isNew = ({ attempts, spec }: Session): number =>
    attempts.length > 0 || spec.reviews ? 0 : 1;
  return isNew(a) - isNew(b) || a.first.dispatch.seq - b.first.dispatch.seq;
}

/** Whether its stored launch is one too many. Runners that race agree, as this goes by the log. */
export function isOverParallel(session: Session): boolean {
  const plan = planOver(session);
  const placeOf = (one: Session): number => currentLaunch(one)?.attempt.entry.seq ?? 0;
  if (plan === null) return false;
  return (
    liveUnder(plan).filter((one) => placeOf(one) < placeOf(session)).length >= parallelOf(plan)
  );
}

/** Whether its process is to end as soon as its turn does. A resume costs less than a held place. */
export function parksAtOnce(session: Session): boolean {
  if (isSpent(session) || awaitsPullRequest(session)) return true;
  const hasNothingToDo = hasEnded(session) || isWaiting(session) || standingBlock(session) !== null;
  return planOver(session) !== null && hasNothingToDo;
}
