import type { Session } from "../ledger/state.ts";
import {
  hasEnded,
  isPulled,
  isSilent,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";

/** A session's place under its host's cap. `seq` is its place in the line. */
export type Seat = { is: "working" } | { is: "queued"; seq: number };

/**
 * A session that waits or is blocked has no seat, and needs none to hear its news. So supervisors
 * can never fill a host and starve the children that they wait for.
 */
export function seatOf(session: Session): Seat | null {
  if (isPulled(session) || hasEnded(session) || standingBlock(session) !== null) return null;
  const open = openItem(session);
  const item = open ?? nextItem(session);
  if (item === null || isSilent(session, [item.id])) return null;
  if (open === null && openAttempt(session) === null)
    return { is: "queued", seq: item.dispatch.seq };
  return isWaiting(session) ? null : { is: "working" };
}

/** The queued sessions that may start. It goes by the order of the log, so runners that race agree. */
export function admitted(seats: ReadonlyMap<string, Seat>, cap: number): Set<string> {
  const line = [...seats].flatMap(([id, seat]) => (seat.is === "queued" ? [{ id, ...seat }] : []));
  const free = Math.max(cap - (seats.size - line.length), 0);
  line.sort((a, b) => a.seq - b.seq);
  return new Set(line.slice(0, free).map(({ id }) => id));
}
