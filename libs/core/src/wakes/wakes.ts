import { FORMAT_VERSION, OutcomeKind, type Wake } from "@bestir/protocol";
import type { Item, Placed, Session } from "../ledger/state.ts";
import {
  arrivalOf,
  isAborted,
  isAbout,
  isCommand,
  isFinal,
  isPlan,
  latestItem,
  lineageOf,
  queuedWakes,
  wasGivenUp,
} from "../sessions/session.ts";
import { childrenOwing, isDetached, outlivesItsWork } from "../sessions/waiting.ts";
import { excerpt } from "../text.ts";

/** The most of a child's words that a wake carries. `bestir show` has the rest. */
export const WAKE_TEXT_LENGTH_MAX = 8_000;
const FINISHED = "the item had finished";

interface News
  extends Pick<Wake, "source" | "kind" | "headline" | "text" | "saidBy" | "evidence" | "exitCode"> {
  readonly to: Session;
  /** By default, the session whose entry it is. */
  readonly about?: Wake["about"] | undefined;
  /** Why the news itself is not worth a turn, or null if it is. */
  readonly quiet: string | null;
}

/** The wakes that a session's entries call for and that have not been minted. */
export function wakesDue(session: Session, at: number): Wake[] {
  const { parent } = session;
  const unminted = [session, parent].flatMap((to) => [...(to?.backlog.unminted.values() ?? [])]);
  const items = [...new Set(unminted)]
    .filter(({ dispatch }) => dispatch.session === session.id)
    .sort((a, b) => a.position - b.position);
  return items.flatMap((item) =>
    newsOf(session, item).map(({ to, text, quiet, ...news }) => ({
      v: FORMAT_VERSION,
      id: `${news.source}-${news.kind}`,
      host: to.host,
      session: to.id,
      ...news,
      about: news.about ?? { id: session.id, name: session.spec.name },
      text: excerpt(text, WAKE_TEXT_LENGTH_MAX),
      suppressed: quiet ?? whyUnwanted(to, to === session ? latestItem(session) : item),
      at,
    })),
  );
}

function newsOf(session: Session, item: Item): News[] {
  const { parent } = session;
  const news: News[] = [];
  for (const { report, reason } of item.verdicts.values()) {
    if (session.wakes.has(report)) continue;
    const saidBy = item.reviews.get(report)?.approved === false ? "user" : undefined;
    news.push({ to: session, source: report, kind: "refused", text: reason, saidBy, quiet: null });
  }
  for (const { entry, settle } of session.waits) {
    if (settle === null || entry.item !== item.id || session.wakes.has(entry.id)) continue;
    const { headline, text, result } = settle;
    const released = entry.on.kind === "children" && result === "met";
    const quiet = released ? "the results that it held speak for themselves" : null;
    const saidBy = entry.on.kind === "answer" && result === "met" ? "user" : undefined;
    news.push({ to: session, source: entry.id, kind: "wait", headline, text, saidBy, quiet });
  }
  for (const { id, item: filedUnder, text, from } of session.messages) {
    if (filedUnder !== item.id || session.wakes.has(id)) continue;
    const isAbove = lineageOf(session).some((above) => above.id === from?.id);
    const saidBy = from === null ? "user" : isAbove ? "supervisor" : undefined;
    const about = from ?? undefined;
    news.push({ to: session, source: id, kind: "message", text, saidBy, about, quiet: null });
  }
  if (parent === null) return news;

  for (const { id, reason } of item.denials) {
    if (parent.wakes.has(id)) continue;
    news.push({ to: parent, source: id, kind: "notice", text: reason, quiet: null });
  }
  for (const report of item.reports) {
    const { id, kind, text } = report;
    if ((kind !== "blocked" && kind !== "pending") || parent.wakes.has(id)) continue;
    news.push({ to: parent, source: id, kind, text, quiet: quietPause(session, item, report) });
  }
  const { outcome } = item;
  if (outcome !== null && outcome.kind !== "superseded" && !parent.wakes.has(item.id)) {
    const { kind, text, evidence, exitCode } = outcome;
    const quiet = kind === "skipped" ? "a skipped item wakes nobody" : null;
    news.push({ to: parent, source: item.id, kind, text, evidence, exitCode, quiet });
  }
  return news;
}

/** Why a `blocked` or `pending` should wake nobody, or null if it should wake the parent. */
function quietPause(session: Session, item: Item, report: Placed<"report">): string | null {
  const over = whyPauseIsOver(session, item, report);
  if (over !== null) return over;
  const previous = item.reports.findLast(({ seq }) => seq < report.seq);
  if (report.kind === "blocked") {
    const sameEpisode =
      previous?.kind === "blocked" &&
      !isAbout(previous, "dialog") &&
      !item.unblocked.has(previous.id) &&
      previous.seq > arrivalOf(session, previous, report.seq);
    return sameEpisode ? "the child was blocked already" : null;
  }
  if (session.spec.subscribe !== "everything") return "the parent asked for results only";
  if (report.internal) return "the child is only waiting on a job of its own";
  if (wasWaiting(session, report.seq))
    return "the child is only waiting on its own children or waits";
  const gist = (text: string): string => text.replace(/\d+/g, "0");
  const repeats = previous?.kind === "pending" && gist(previous.text) === gist(report.text);
  return repeats ? "it repeats the last one" : null;
}

/** A quick child may finish before its parent's report is read, so this goes by the log's order. */
function wasWaiting(session: Session, seq: number): boolean {
  const unheardAt = (source: string): boolean => {
    const wake = session.wakes.get(source);
    if (wake === undefined) return true;
    const sentAt = session.deliveries.get(wake.id)?.attempt?.entry.seq ?? Infinity;
    return wake.suppressed === null && sentAt > seq;
  };
  const wasOwed = ({ id, dispatch }: Item): boolean => dispatch.seq < seq && unheardAt(id);
  return (
    childrenOwing(session, wasOwed, seq).length > 0 ||
    session.waits.some(
      (wait) =>
        wait.entry.seq < seq && unheardAt(wait.entry.id) && !outlivesItsWork(session, wait, seq),
    )
  );
}

/**
 * Why a session cannot use news about `item`. A finished session can, if it asked for the item
 * after finishing: a person has gone on talking to it.
 */
export function whyUnwanted(session: Session, item: Item): string | null {
  if (isCommand(session)) return "a shell command takes no wakes";
  if (isPlan(session)) return "a plan takes no wakes";
  if (session.id !== item.dispatch.session && isReviewers(item))
    return "a review comes back as a check";
  if (isDetached(session, item)) return "the child was detached";
  // It is likely to be reopened, so its wakes are kept, as dead ones, rather than suppressed.
  if (wasGivenUp(session) && !isAborted(session, latestItem(session))) return null;
  const latest = latestItem(session);
  const ended = latest.outcome !== null && latest.outcome.seq > item.dispatch.seq;
  return ended || isAborted(session, latest) ? "the session has ended" : null;
}

function isReviewers(item: Item): boolean {
  return item.previous === null
    ? item.dispatch.spec?.reviews !== undefined
    : isReviewers(item.previous);
}

// News that describes a passing state can stop being true before it is delivered. The router asks
// here before it mints such a wake, and the runner asks again before it sends one.

/** Why a child's `blocked` or `pending` is no news for its parent any more, or null if it may be. */
function whyPauseIsOver(child: Session, item: Item, report: Placed<"report">): string | null {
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
