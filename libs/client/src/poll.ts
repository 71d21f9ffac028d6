import { setTimeout as sleep } from "node:timers/promises";
import { Unavailable } from "@bestir/protocol";

const POLL_INTERVAL_MIN_MS = 20;
const POLL_INTERVAL_MAX_MS = 500;

export interface Abortable {
  /** Ends the waiting, which then rejects with the signal's reason. What was asked for still happens. */
  readonly signal?: AbortSignal;
}

/** Settles as `work` does, unless the signal comes first. With a spent signal, nothing is begun. */
export function unlessAborted<T>(
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (signal === undefined) return work();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const giveUp = (): void => reject(signal.reason);
    // One signal may serve a hundred waits, and Node warns at its eleventh listener.
    const own = AbortSignal.any([signal]);
    own.addEventListener("abort", giveUp, { once: true });
    work()
      .then(resolve, reject)
      .finally(() => own.removeEventListener("abort", giveUp));
  });
}

/**
 * Looks again until `condition` holds or the time is up, and gives the last value. An outage delays
 * it, and is thrown if it lasts to the end, since the last value would then be out of date.
 */
export async function pollUntil<T>(
  first: T,
  lookAgain: () => Promise<T>,
  condition: (value: T) => boolean,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T> {
  const began = performance.now();
  let value = first;
  for (let waitedMs = 0; !condition(value) && waitedMs < timeoutMs; ) {
    const intervalMs = Math.min(Math.max(waitedMs / 4, POLL_INTERVAL_MIN_MS), POLL_INTERVAL_MAX_MS);
    await sleep(Math.min(intervalMs, timeoutMs - waitedMs));
    signal?.throwIfAborted();
    try {
      value = await lookAgain();
    } catch (error) {
      if (!(error instanceof Unavailable) || performance.now() - began >= timeoutMs) throw error;
    }
    waitedMs = performance.now() - began;
  }
  return value;
}
