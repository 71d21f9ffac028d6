import { describeResult, resultsFor } from "../checks/results.ts";
import { withdrawnDone } from "../landing/withdrawn.ts";
import type { Session } from "../ledger/state.ts";
import { unmetDependencies } from "../plans/dependencies.ts";
import { hasEnded, standingFault, uncheckedDone } from "../sessions/session.ts";
import { armedWaits, liveChildren } from "../sessions/waiting.ts";
import { listOf, oneLine } from "../text.ts";
import { describeWait } from "../waits/waits.ts";

const AWAITED_LENGTH_MAX = 200;

/** In one line, the children and the waits that the session has yet to hear of. */
export function awaitedBy(session: Session): string | null {
  const awaited = [
    ...[...unmetDependencies(session), ...liveChildren(session)].map(({ spec }) => spec.name),
    ...armedWaits(session).map(describeWait),
    ...unarmedWaits(session),
  ];
  return oneLine(listOf(awaited), AWAITED_LENGTH_MAX) || null;
}

/** What it waits for without having asked to: its checks, or the model's service. */
export function unarmedWaits(session: Session): string[] {
  const claim = uncheckedDone(session);
  const results = claim === null ? [] : resultsFor(claim.item, claim.report.id);
  const checks = results
    .filter(({ result }) => result === "unknown")
    .map((one) => `check ${describeResult(one)}`);
  if (!hasEnded(session) && withdrawnDone(session) !== null) {
    checks.push(`host ${session.host} to say whether its work has landed`);
  }
  const fault = standingFault(session);
  if (fault === null) return checks;
  const cause = fault.kind === "outage" ? "an outage of the model's service" : "a usage limit";
  return [
    ...checks,
    `the end of ${cause}, to be tried at ${new Date(fault.resumeAt).toISOString()}`,
  ];
}

/** When it was last given something, or said something. The end of its process does not count. */
export function lastActivityOf({ items, attempts, receipt }: Session): number {
  const ofItems = items.map(({ dispatch, reports, outcome }) =>
    Math.max(dispatch.at, reports.at(-1)?.at ?? 0, outcome?.at ?? 0),
  );
  // The turn that reported is often seen to be answered only after the report.
  const answeredAt = items.at(-1)?.outcome ? 0 : (attempts.at(-1)?.answer?.at ?? 0);
  return ofItems.reduce((a, b) => Math.max(a, b), Math.max(receipt?.at ?? 0, answeredAt));
}
