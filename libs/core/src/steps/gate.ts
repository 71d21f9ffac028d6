import { type Attempt, headerFor, type Item, type Session } from "../ledger/state.ts";
import {
  finalReports,
  isDelivered,
  isSilent,
  isUnanswered,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { excerpt } from "../text.ts";
import { type NoticeKind, noticeId, noticeKind } from "../wakes/notices.ts";
import { aboutDeadlock } from "./deadlock.ts";
import { type Marker, markerIn } from "./marker.ts";
import type { ObservedState } from "./observed-state.ts";
import { record, rest, type Step, speakAgain, type Timing } from "./step.ts";

/** A report's limit in bytes, for text in which a character can take four. */
const MESSAGE_LENGTH_MAX = 30_000;

/** Bestir has something to ask the agent, warm if it has a process and else cold. */
type Question = { do: "ask"; notice: string };

/** The open item, if the agent has yet to make a final report on it. */
function unreportedItem(session: Session): Item | null {
  const item = openItem(session);
  if (item === null || openAttempt(session) !== null || finalReports(item).length > 0) return null;
  return item;
}

/** The latest attempt that reached the agent. */
function lastHeard(session: Session): Attempt["entry"] | undefined {
  return session.attempts[(session.receipt?.attempt ?? 0) - 1]?.entry;
}

/** The marker that opens the agent's final message, unless it adds nothing to what is known. */
function freshMarker(
  session: Session,
  item: Item,
  { record, agent }: ObservedState,
): Marker | null {
  const marker = record.turnEnd?.byModel ? markerIn(record.turnEnd.text) : null;
  // The final message of an earlier turn must not be taken for that of a turn that is under way.
  if (marker === null || isUnanswered(session) || isSilent(session, [item.id])) return null;
  const turnBegan = lastHeard(session)?.seq ?? 0;
  const said = item.reports.filter(({ by, seq }) => by === "agent" && seq > turnBegan);
  // A marker does not overrule a `bestir report blocked` from the same turn.
  const overruled = standingBlock(session)?.by === "agent";
  if (overruled || said.some(({ kind }) => kind === marker.kind)) return null;
  // Its own job, or a child, will bring another turn, and that one's words will count.
  const premature = agent?.state === "running_background" || isWaiting(session);
  return marker.kind === "done" && premature ? null : marker;
}

/** A `DONE:` marker is challenged once if no tool was used for the item. */
function isChallenged(
  session: Session,
  item: Item,
  marker: Marker,
  observed: ObservedState,
): boolean {
  const asked = isDelivered(session, noticeId("challenge", item.id));
  return marker.kind === "done" && observed.record.toolCalls === 0 && !asked;
}

/** Stores the marker that opens the agent's final message as its report. */
export function markerReport(session: Session, observed: ObservedState): Step | null {
  const item = unreportedItem(session);
  const marker = item && freshMarker(session, item, observed);
  if (item === null || marker === null || isChallenged(session, item, marker, observed))
    return null;
  return record({
    ...headerFor(session, observed.now, item),
    type: "report",
    id: `marker-${item.id}-${item.reports.length}`,
    by: "agent",
    kind: marker.kind,
    text: excerpt(marker.text, MESSAGE_LENGTH_MAX),
    internal: marker.internal || undefined,
  });
}

export function challenge(session: Session, observed: ObservedState): Question | null {
  const item = unreportedItem(session);
  const marker = item && freshMarker(session, item, observed);
  if (item === null || marker === null || !isChallenged(session, item, marker, observed))
    return null;
  return { do: "ask", notice: noticeId("challenge", item.id) };
}

export function lastMessageIn({ record }: ObservedState): string {
  return excerpt(record.turnEnd?.text ?? "", MESSAGE_LENGTH_MAX) || "(none)";
}

/** A turn that has ended, with no person at the keyboard and no task in the background. */
interface Stop {
  readonly now: number;
  readonly restedMs: number;
  readonly lastMessage: string;
}

/**
 * What follows a stop. The agent is asked only when nothing else explains it, and only once. Null if
 * nothing follows; a `rest` if something will.
 */
export function afterStop(session: Session, stop: Stop, timing: Timing): Step | Question | null {
  const item = unreportedItem(session);
  const last = lastHeard(session);
  if (item === null || last === undefined || standingBlock(session) !== null) return null;

  const after = <T>(delayMs: number, then: T): T | Step =>
    stop.restedMs < delayMs ? rest(delayMs - stop.restedMs) : then;
  const block = (why: string): Step | null =>
    speakAgain(session, item, stop.now, "stuck", "blocked", excerpt(why, MESSAGE_LENGTH_MAX));
  const askOnce = (kind: NoticeKind, why: string): Step | Question | null =>
    noticeKind(last.messages[0]) === kind
      ? block(`${why} Its last message:\n${stop.lastMessage}`)
      : { do: "ask", notice: noticeId(kind, last.attempt) };

  if (isUnanswered(session)) {
    return after(timing.patienceMs, askOnce("unanswered", "The agent does not answer."));
  }
  if (isWaiting(session)) return aboutDeadlock(session, stop.now, timing);
  if (isSilent(session, [item.id])) return null;

  const said = item.reports.at(-1);
  if (said?.kind === "pending" && said.seq > last.seq) {
    const why = "It says that it is waiting, but it has no child, wait or job that could wake it:";
    return after(timing.waitGraceMs, block(`${why}\n${said.text}`));
  }
  return after(timing.gateDelayMs, askOnce("gate", "It stopped with no report, also when asked."));
}
