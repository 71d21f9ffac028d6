import { type Entry, isHostsToWrite } from "@bestir/protocol";

/** Clocks that are this close count as agreeing. */
const SKEW_MAX_MS = 2_000;

/** One moment, on the wake-router's clock and on the bus's. */
interface Moment {
  readonly at: number;
  readonly storedAt: number;
}

/**
 * The entry as the centre shows it and sorts it. A host's time that lies before its session began,
 * or after the entry was stored, comes from a clock that is out, and gives way to the time of storing.
 */
export function onCentreClock(entry: Entry, storedAt: number, began: Moment): Entry {
  const stored = storedAt + (began.at - began.storedAt);
  // A restore stores a session's beginning anew, which reads as if the bus's clock were ahead.
  const latest = Math.max(stored, storedAt);
  const canBeRight = entry.at >= began.at - SKEW_MAX_MS && entry.at <= latest + SKEW_MAX_MS;
  return canBeRight || !isHostsToWrite(entry) ? entry : { ...entry, at: stored };
}
