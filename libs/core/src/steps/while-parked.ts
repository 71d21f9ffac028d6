import type { Item, Launch, Session } from "../ledger/state.ts";
import {
  deliveryState,
  finalReports,
  isCommand,
  isSilent,
  isUnanswered,
  nextItem,
  openItem,
  standingBlock,
  standingFault,
} from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { noticeId, noticeKind } from "../wakes/notices.ts";
import { nextTurn } from "../wakes/turn.ts";
import { aboutDeadlock } from "./deadlock.ts";
import { afterFault } from "./faults.ts";
import { afterStop } from "./gate.ts";
import { shortageDelayMs } from "./shortage.ts";
import { isHeld, type Policy, rest, type Step, speakAgain } from "./step.ts";

/** The wait before a third try. It grows fourfold with each one after that. */
const RETRY_DELAY_MIN_MS = 1_000;
/** A timer stands still while a laptop sleeps, so a long one is checked against the clock. */
const CLOCK_LOOK_INTERVAL_MS = 30_000;

export function whileParked(session: Session, now: number, policy: Policy): Step {
  // Nothing is launched for an item that is only waiting for its outcome to be written.
  const failing = [...session.backlog.undecided].some(hasFailed);
  if (failing || isHeld(session, policy)) return rest(null);

  const { launch } = session;
  const item = openItem(session);
  const news = nextTurn(session);
  const quit = launch?.exit?.code === 0;
  if (standingFault(session) !== null && item !== null && quit && news.length === 0) {
    return standingBlock(session) === null ? blockAsQuit(session, item, now) : rest(null);
  }
  const fault = afterFault(session, now);
  if (fault !== null && "waitMs" in fault)
    return rest(Math.min(fault.waitMs, CLOCK_LOOK_INTERVAL_MS));
  if (fault !== null) return launchWhenDue(session, [fault.notice, ...news], now);
  if (news.length > 0) return launchWhenDue(session, [...wordOfCrash(session), ...news], now);
  if (!launch?.exit || item === null) return rest(null);
  if (isCommand(session)) return aboutDeadlock(session, now, policy) ?? rest(null);
  if (finalReports(item).length > 0 || standingBlock(session) !== null) return rest(null);

  const nudge = nudgeDue(session, launch);
  const restedMs = Math.max(now - launch.exit.at, 0);
  if (nudge !== null) {
    // News that is about to come would resume it anyway, in the same turn.
    const graceMs = isWaiting(session) && !isUnanswered(session) ? policy.patienceMs : 0;
    return restedMs < graceMs ? rest(graceMs - restedMs) : launchWhenDue(session, [nudge], now);
  }
  if (quit && !isWaiting(session) && !isSilent(session, [item.id]))
    return blockAsQuit(session, item, now);
  const stop = { now, restedMs, lastMessage: "(not kept)" };
  const sequel = afterStop(session, stop, policy) ?? rest(null);
  return sequel.do === "ask" ? launchWhenDue(session, [sequel.notice], now) : sequel;
}

function blockAsQuit(session: Session, item: Item, now: number): Step {
  const text = "The agent was quit before it reported. `bestir send` resumes it.";
  return speakAgain(session, item, now, "quit", "blocked", text) ?? rest(null);
}

/** News that resumes a session whose turn was cut short brings word of that too. */
function wordOfCrash(session: Session): string[] {
  const { launch } = session;
  if (launch === null || openItem(session) === null || nextItem(session)?.dispatch.force) return [];
  const notice = isCommand(session) ? null : nudgeDue(session, launch);
  const kind = noticeKind(notice ?? undefined);
  return notice !== null && (kind === "resume" || kind === "stall") ? [notice] : [];
}

function launchWhenDue(session: Session, messages: string[], now: number): Step {
  const misses = Math.max(...messages.map((id) => session.deliveries.get(id)?.misses ?? 0));
  const retryMs = misses < 2 ? 0 : RETRY_DELAY_MIN_MS * 4 ** (misses - 2);
  const delayMs = Math.max(retryMs, shortageDelayMs(session));
  const waitedMs = now - (session.attempts.at(-1)?.result?.at ?? 0);
  // A negative wait is a clock that was set back, which must not hold the session for that long.
  if (waitedMs >= 0 && waitedMs < delayMs) return rest(delayMs - waitedMs);
  // A launch with news in it is a delivery, which would have happened without the crash.
  const [first = "", ...news] = messages;
  const revival =
    noticeKind(first) === "resume" && news.length === 0 && !session.deliveries.has(first);
  return { do: revival ? "revive" : "launch", messages };
}

/** A session whose turn was cut short is told so. It is never given its prompt again. */
function nudgeDue(session: Session, launch: Launch): string | null {
  // A launch that never got its notice in leaves the same notice due.
  const [unsent = ""] = launch.attempt.result?.type === "miss" ? launch.attempt.entry.messages : [];
  if (noticeKind(unsent) !== null && deliveryState(session, unsent) === "queued") return unsent;
  if (launch.stalled) return noticeId("stall", launch.terminal);
  if (!launch.exit?.midTurn || launch.exit.code === 0) return null;
  return noticeId("resume", launch.terminal);
}

function hasFailed(item: Item): boolean {
  return finalReports(item).some(({ kind }) => kind === "failed");
}
