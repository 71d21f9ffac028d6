import type { Session } from "../ledger/state.ts";
import { unmetDependencies } from "../plans/dependencies.ts";
import {
  hasEnded,
  isPlan,
  isPulled,
  isSilent,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";

/** A session's place under its host's cap. `seq` is its place in the line. */
export type Slot = { is: "working" } | { is: "queued"; seq: number };

/**
 * A session that waits or is blocked holds no slot, and needs none to be woken. So supervisors
 * can never fill a host and starve the children that they wait for.
 */
export function slotOf(session: Session): Slot | null {
  if (isPulled(session) || hasEnded(session) || standingBlock(session) !== null) return null;
  if (isPlan(session) || unmetDependencies(session).length > 0) return null;
  const open = openItem(session);
  const item = open ?? nextItem(session);
  if (item === null || isSilent(session, [item.id])) return null;
  if (open === null && openAttempt(session) === null)
    return { is: "queued", seq: item.dispatch.seq };
  return isWaiting(session) ? null : { is: "working" };
}

/** The queued sessions that may start. It goes by the order of the log, so runners that race agree. */
export function admitted(slots: ReadonlyMap<string, Slot>, cap: number): Set<string> {
  const line = [...slots].flatMap(([id, slot]) => (slot.is === "queued" ? [{ id, ...slot }] : []));
  const free = Math.max(cap - (slots.size - line.length), 0);
  line.sort((a, b) => a.seq - b.seq);
  return new Set(line.slice(0, free).map(({ id }) => id));
}
