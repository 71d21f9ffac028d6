// The state of one session, read from its own entries: its items, reports, deliveries and processes.
import type { ReportEntry, ReportKind, Wake, WakeState } from "@bestir/protocol";
import { resultsFor, verdictOf } from "../checks/results.ts";
import type { Attempt, Item, Launch, Placed, Session } from "../ledger/state.ts";
import { labelOf } from "../text.ts";

/** A shell command runs once for each item, and has no conversation that a wake could enter. */
export function isCommand(session: Session): boolean {
  return session.spec.agent === "exec";
}

/** An agent that Bestir does not host. It has no process here, and fetches its own turns. */
export function isPulled(session: Session): boolean {
  return session.spec.agent === "pull";
}

/** A session with no model and no process, whose children are the tasks of a backlog. */
export function isPlan(session: Session): boolean {
  return session.first.dispatch.plan !== undefined;
}

/** An item that Bestir carries out by itself counts as given from the start. */
function needsNoTurn(item: Item | undefined): boolean {
  return item?.dispatch.plan !== undefined || item?.dispatch.landsOnly === true;
}

/** How a session is named to an agent or a person. */
export function nameOf({ spec, id }: Session): string {
  return labelOf(spec.name, id);
}

export function latestItem(session: Session): Item {
  return session.items.at(-1) ?? session.first;
}

/** The item among the messages of a turn, which has one at most. */
export function itemIn(session: Session, messages: readonly string[]): Item | undefined {
  return messages.flatMap((id) => session.itemsById.get(id) ?? [])[0];
}

export function wakesIn(session: Session, messages: readonly string[]): Wake[] {
  return messages.flatMap((id) => session.wakesById.get(id) ?? []);
}

/** Whether the latest item has an outcome. A follow-up reopens the session. */
export function hasEnded(session: Session): boolean {
  return latestItem(session).outcome !== null;
}

/** Whether it failed by a report that the runner made for it, as when it could not be reached. */
export function wasGivenUp(session: Session): boolean {
  const { outcome, reports } = latestItem(session);
  return (
    outcome?.kind === "failed" &&
    reports.some(({ id, by }) => id === outcome.cause && by === "runner")
  );
}

/** Whether an abort has closed the item, even if its outcome is yet to be written. */
export function isAborted(session: Session, item: Item): boolean {
  return session.abort !== null && session.abort.seq > item.dispatch.seq;
}

/** Whether an abort applies to the launch, even one that was under way and so was stored after it. */
export function isLaunchAborted(session: Session, { attempt: { entry } }: Launch): boolean {
  if (session.abort === null) return false;
  const served = itemIn(session, entry.messages) ?? latestItem(session);
  return session.abort.seq > entry.seq || isAborted(session, served);
}

function isUnfinished(session: Session, item: Item): boolean {
  return item.outcome === null && !isAborted(session, item);
}

/** The launch whose end has not been recorded. */
export function currentLaunch(session: Session): Launch | null {
  return session.launch?.exit === null ? session.launch : null;
}

/** There is at most one: nothing is sent while an earlier attempt could still arrive. */
export function openAttempt(session: Session): Attempt | null {
  const attempt = session.attempts.at(-1);
  return attempt?.result === null ? attempt : null;
}

/** Whether the latest attempt is in the agent's record with no reply after it. */
export function isUnanswered(session: Session): boolean {
  const attempt = session.attempts.at(-1);
  return attempt?.result?.type === "receipt" && attempt.entry.attempt > session.answeredThrough;
}

/** Whether any message from Bestir was recorded in this conversation. */
export function hasSpokenIn(session: Session, conversation: string): boolean {
  return session.attempts.some(
    ({ result }) => result?.type === "receipt" && result.conversation === conversation,
  );
}

/** How far an item, wake or nudge has come. One that was dropped but did arrive counts as arrived. */
export function deliveryState(session: Session, message: string): WakeState {
  if (needsNoTurn(session.itemsById.get(message))) return "answered";
  const delivery = session.deliveries.get(message);
  if (delivery?.attempt?.result?.type === "receipt") {
    return delivery.attempt.entry.attempt <= session.answeredThrough ? "answered" : "recorded";
  }
  return delivery?.drop?.state ?? "queued";
}

export function wakeState(session: Session, wake: Wake): WakeState {
  return wake.suppressed === null ? deliveryState(session, wake.id) : "suppressed";
}

export function isDelivered(session: Session, message: string): boolean {
  const isRecorded = session.deliveries.get(message)?.attempt?.result?.type === "receipt";
  return isRecorded || needsNoTurn(session.itemsById.get(message));
}

export function queuedWakes(session: Session): Wake[] {
  return [...session.backlog.undelivered].filter((wake) => wakeState(session, wake) === "queued");
}

/** The item that the agent has been given and has not finished. */
export function openItem(session: Session): Item | null {
  const item = session.items.findLast(({ id }) => isDelivered(session, id));
  return item !== undefined && isUnfinished(session, item) ? item : null;
}

/** The item that the agent is to be given next. One that is forced goes ahead of the queue. */
export function nextItem(session: Session): Item | null {
  const given = session.items.findLastIndex(({ id }) => isDelivered(session, id));
  const queue = session.items
    .slice(given + 1)
    .filter((item) => isUnfinished(session, item) && deliveryState(session, item.id) === "queued");
  return queue.findLast(({ dispatch }) => dispatch.force) ?? queue[0] ?? null;
}

export function deadWakes(session: Session): Wake[] {
  return [...session.backlog.undelivered].filter((wake) => wakeState(session, wake) === "dead");
}

export type FinalReport = Placed<"report"> & {
  kind: Exclude<ReportKind, "blocked" | "pending">;
};

export function isFinal(report: Placed<"report">): report is FinalReport {
  return report.kind !== "blocked" && report.kind !== "pending";
}

/**
 * The reports that could become the item's outcome, in order. Checks can take days, so a `done`
 * that they have yet to settle gives way to whatever final report its agent makes next.
 */
export function finalReports(item: Item): FinalReport[] {
  const finals = item.reports.filter(isFinal);
  const gaveWay = (report: FinalReport): boolean => {
    const next = finals.find(({ by, seq }) => by === "agent" && seq > report.seq);
    if (next === undefined) return false;
    // Checks that were running when the next report was made may store their result after it. That
    // result comes too late to count, or the outcome would depend on which the router read first.
    return isUnchecked(item, report) || (item.rounds.get(report.id)?.seq ?? 0) > next.seq;
  };
  return finals.filter((report) => !item.verdicts.has(report.id) && !gaveWay(report));
}

function isUnchecked(item: Item, { id, kind }: ReportEntry): boolean {
  return kind === "done" && verdictOf(resultsFor(item, id)) === "unknown";
}

export interface DoneClaim {
  readonly item: Item;
  readonly report: Placed<"report">;
}

/** The `done` that its checks have yet to settle. It is an armed wait like any other. */
export function uncheckedDone(session: Session): DoneClaim | null {
  const item = session.items.findLast(({ reports }) => reports.length > 0);
  if (item === undefined || !isUnfinished(session, item)) return null;
  const report = finalReports(item).find((candidate) => isUnchecked(item, candidate));
  return report === undefined ? null : { item, report };
}

/** The usage limit or outage that the open item is waiting out. */
export function standingFault(session: Session): Placed<"fault"> | null {
  return session.fault !== null && openItem(session) !== null ? session.fault : null;
}

/** The item that began the work in hand. Follow-ups carry work on, until it has an outcome. */
export function workOf(session: Session): Item {
  let item = latestItem(session);
  while (item.previous !== null && (item.previous.outcome?.seq ?? Infinity) > item.dispatch.seq) {
    item = item.previous;
  }
  return item;
}

/** Whether it has a process, or one that it started may have outlived that. */
export function hasProcesses(session: Session): boolean {
  return session.launch !== null && session.sweptThrough < session.attempts.length;
}

/** The `blocked` that still holds: the latest report, with nothing delivered to the agent since. */
export function standingBlock(session: Session): Placed<"report"> | null {
  const item = openItem(session) ?? nextItem(session);
  const report = item?.reports.at(-1);
  if (report?.kind !== "blocked" || item?.unblocked.has(report.id)) return null;
  return report.seq > arrivalOf(session, report) ? report : null;
}

/**
 * The place in the log of the last delivery to the agent before `before`, or 0. An agent can answer a
 * message before its receipt is stored, so its own reports are compared with the attempt instead.
 */
export function arrivalOf(
  session: Session,
  report: ReportEntry,
  before: number = Infinity,
): number {
  const placeOf = ({ entry, result }: Attempt): number => {
    if (report.by === "runner") return result?.type === "receipt" ? result.seq : 0;
    return result?.type === "miss" ? 0 : entry.seq;
  };
  const last = session.attempts.findLast((one) => placeOf(one) !== 0 && placeOf(one) < before);
  return last === undefined ? 0 : placeOf(last);
}

/** The session and all below it, each before its children. */
export function treeOf(session: Session): Session[] {
  const tree = [session];
  for (const member of tree) tree.push(...member.children);
  return tree;
}

/** The session and all above it, nearest first. */
export function lineageOf(session: Session): Session[] {
  const lineage: Session[] = [];
  for (let next: Session | null = session; next !== null; next = next.parent) {
    lineage.push(next);
  }
  return lineage;
}

/** Whether the turn only starts the agent, for a person to talk to. */
export function isSilent(session: Session, messages: readonly string[]): boolean {
  return session.first.dispatch.prompt === null && messages.includes(session.first.id);
}

/** Why the runner reports on an agent's behalf, where that can happen more than once. */
export type Occasion =
  "deadlock" | "dialog" | "illegible" | "quit" | "service" | "silent" | "stalled" | "stuck";

export function isAbout(report: { readonly id: string }, ...occasions: Occasion[]): boolean {
  return occasions.some((occasion) => report.id.startsWith(`${occasion}-`));
}
