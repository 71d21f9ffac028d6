import type { Item, Session } from "../ledger.ts";
import {
  deliveryState,
  finalReports,
  isCommand,
  liveChildren,
  openItem,
  standingBlock,
} from "../session.ts";
import { isNudge, nextTurn, nudgeFor } from "../turn.ts";
import { rest, type Step } from "./step.ts";

/** The wait before a third try. It grows fourfold with each one after that. */
const RETRY_DELAY_MIN_MS = 1_000;

export function whileParked(session: Session, now: number): Step {
  // Nothing is launched for an item that is only waiting for its outcome to be written.
  if (session.items.some((item) => item.outcome === null && hasFailed(item))) return rest(null);

  const news = nextTurn(session);
  const messages = news.length > 0 ? news : nudgeDue(session);
  if (messages.length === 0) return rest(null);
  const misses = Math.max(...messages.map((id) => session.deliveries.get(id)?.misses ?? 0));
  const delayMs = misses < 2 ? 0 : RETRY_DELAY_MIN_MS * 4 ** (misses - 2);
  const waitedMs = now - (session.attempts.at(-1)?.result?.at ?? 0);
  // A negative wait is a clock that was set back, which must not hold the session for that long.
  if (waitedMs >= 0 && waitedMs < delayMs) return rest(delayMs - waitedMs);
  return { do: news.length === 0 && misses === 0 ? "revive" : "launch", messages };
}

/** A session that died mid-turn is told so, unless a child's news will resume it anyway. */
function nudgeDue(session: Session): string[] {
  const item = openItem(session);
  const { launch } = session;
  if (item === null || launch === null || isCommand(session)) return [];
  if (finalReports(item).length > 0 || standingBlock(session) !== null) return [];
  if (liveChildren(session).length > 0) return [];
  // A launch that never got its nudge in leaves the same nudge due.
  const unsent = launch.attempt.result?.type === "miss" ? launch.attempt.entry.messages : [];
  const again = unsent.filter((id) => isNudge(id) && deliveryState(session, id) === "queued");
  return again.length > 0 ? again : launch.exit?.midTurn ? [nudgeFor(launch)] : [];
}

function hasFailed(item: Item): boolean {
  return finalReports(item).some(({ kind }) => kind === "failed");
}
