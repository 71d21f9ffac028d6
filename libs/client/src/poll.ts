import { setTimeout as sleep } from "node:timers/promises";
import { Unavailable } from "@bestir/protocol";

const POLL_INTERVAL_MIN_MS = 20;
const POLL_INTERVAL_MAX_MS = 500;

/** Looks again until `condition` holds or the time is up, and gives the last value. An outage only delays it. */
export async function pollUntil<T>(
  first: T,
  lookAgain: () => Promise<T>,
  condition: (value: T) => boolean,
  timeoutMs: number,
): Promise<T> {
  const began = performance.now();
  let value = first;
  for (let waitedMs = 0; !condition(value) && waitedMs < timeoutMs; ) {
    const intervalMs = Math.min(Math.max(waitedMs / 4, POLL_INTERVAL_MIN_MS), POLL_INTERVAL_MAX_MS);
    await sleep(Math.min(intervalMs, timeoutMs - waitedMs));
    try {
      value = await lookAgain();
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
    waitedMs = performance.now() - began;
  }
  return value;
}
