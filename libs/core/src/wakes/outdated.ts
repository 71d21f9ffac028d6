// News that describes a passing state can stop being true before it is delivered. The router asks
// here before it mints such a wake, and the runner asks again before it sends one.
import { OutcomeKind, type ReportEntry, type Wake } from "@bestir/protocol";
import type { Item, Placed, Session } from "../ledger/state.ts";
import { isAborted, isAbout, isFinal, queuedWakes } from "../sessions/session.ts";

const FINISHED = "the item had finished";

/** Why a child's `blocked` or `pending` is no news for its parent any more, or null if it may be. */
export function whyPauseIsOver(
  child: Session,
  item: Item,
  report: Placed<ReportEntry>,
): string | null {
  // The two logs are read side by side, so the wake of an outcome may be known before the outcome.
  if (item.outcome !== null || child.parent?.wakes.has(item.id)) return FINISHED;
  if (isAborted(child, item)) return FINISHED;
  if (item.reports.some((later) => later.seq > report.seq && isFinal(later))) {
    return "the child has made a final report since";
  }
  return isAbout(report, "dialog") ? "only a person can answer a dialog" : null;
}

/** Why a wake that is still queued for the session should not be sent, or null if it should. */
export function whyOutdated(session: Session, wake: Wake): string | null {
  if (wake.kind === "refused") {
    // A follow-up inherits the checks of the item that it supersedes, so their failure is still news.
    const item = session.items.findLast(({ verdicts }) => verdicts.has(wake.source));
    if (item && session.items[item.position + 1]?.dispatch.afresh) return FINISHED;
    const outcome = item?.outcome;
    return outcome && outcome.kind !== "superseded" ? FINISHED : null;
  }
  if (wake.kind !== "blocked" && wake.kind !== "pending") return null;
  const child = session.children.findLast(({ id }) => id === wake.about.id);
  const item = child?.items.findLast(({ reports }) => reports.some(({ id }) => id === wake.source));
  const report = item?.reports.findLast(({ id }) => id === wake.source);
  if (child && item && report) return whyPauseIsOver(child, item, report);
  // Its report has not been read yet, so only the order of the wakes can tell.
  const queued = queuedWakes(session);
  const isOutcome = ({ about, kind }: Wake): boolean =>
    about.id === wake.about.id && OutcomeKind.safeParse(kind).success;
  return queued.slice(queued.indexOf(wake)).some(isOutcome) ? FINISHED : null;
}

/** The queued wakes that are still true. */
export function currentWakes(session: Session): Wake[] {
  return queuedWakes(session).filter((wake) => whyOutdated(session, wake) === null);
}
