import type { Item, Launch, Session } from "../ledger.ts";
import { noticeId, noticeKind } from "../notices.ts";
import {
  deliveryState,
  finalReports,
  isCommand,
  isUnanswered,
  isWaiting,
  openItem,
  standingBlock,
} from "../session.ts";
import { isHalted, isSilent, nextTurn } from "../turn.ts";
import { aboutDeadlock } from "./deadlock.ts";
import { afterStop } from "./gate.ts";
import { type Policy, rest, type Step, speakAgain } from "./step.ts";

/** The wait before a third try. It grows fourfold with each one after that. */
const RETRY_DELAY_MIN_MS = 1_000;

export function whileParked(session: Session, now: number, policy: Policy): Step {
  // Nothing is launched for an item that is only waiting for its outcome to be written.
  const failing = session.items.some((item) => item.outcome === null && hasFailed(item));
  if (failing || isHalted(session, policy.halt)) return rest(null);

  const news = nextTurn(session);
  if (news.length > 0) return launchWhenDue(session, news, now);
  const { launch } = session;
  const item = openItem(session);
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
  if (launch.exit.code === 0 && !isWaiting(session) && !isSilent(session, [item.id])) {
    const text = "The agent was quit before it reported. `bestir send` resumes it.";
    return speakAgain(session, item, now, "quit", "blocked", text) ?? rest(null);
  }
  const stop = { now, restedMs, lastMessage: "(not kept)" };
  const sequel = afterStop(session, stop, policy) ?? rest(null);
  return sequel.do === "ask" ? launchWhenDue(session, [sequel.notice], now) : sequel;
}

function launchWhenDue(session: Session, messages: string[], now: number): Step {
  const misses = Math.max(...messages.map((id) => session.deliveries.get(id)?.misses ?? 0));
  const delayMs = misses < 2 ? 0 : RETRY_DELAY_MIN_MS * 4 ** (misses - 2);
  const waitedMs = now - (session.attempts.at(-1)?.result?.at ?? 0);
  // A negative wait is a clock that was set back, which must not hold the session for that long.
  if (waitedMs >= 0 && waitedMs < delayMs) return rest(delayMs - waitedMs);
  const [first = ""] = messages;
  const revival = noticeKind(first) === "resume" && !session.deliveries.has(first);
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
