// A `done` can be withdrawn, as by an abort, while its target is being moved. Only the host can then
// tell whether the work has landed, so the landing stays open until it has said.
import type { CheckResult } from "@bestir/protocol";
import { resultsFor } from "../checks/results.ts";
import type { Item, Session } from "../ledger/state.ts";
import { type DoneClaim, uncheckedDone } from "../sessions/session.ts";

/** The `done` that has a stored candidate, no longer stands, and has no last word from its host. */
export function withdrawnDone(session: Session): DoneClaim | null {
  const item = session.items.findLast(({ candidates }) => candidates.length > 0);
  const report = item?.reports.find(({ id }) => id === item.candidates.at(-1)?.report);
  if (!item || !report || uncheckedDone(session)?.report === report) return null;
  const landing = lastLandingOf(item);
  return landing?.result === "unknown" && !landing.stopped ? { item, report } : null;
}

/** How the landing of the item's latest candidate stands. */
export function lastLandingOf(item: Item): CheckResult | undefined {
  const report = item.candidates.at(-1)?.report;
  return report === undefined ? undefined : resultsFor(item, report).at(-1);
}
