import { once } from "node:events";
import { setTimeout } from "node:timers/promises";

export async function whenAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}

/** Sleeps, but no longer than until the signal is aborted. */
export async function pause(durationMs: number, signal: AbortSignal): Promise<void> {
  await setTimeout(durationMs, undefined, { signal }).catch(() => {});
}

/** How often `lookUntil` looks. */
const LOOK_INTERVAL_MS = 500;

/** The first thing that `look` gives which `isNews`, or the last one when the time is up. */
export async function lookUntil<T>(
  look: () => Promise<T>,
  isNews: (seen: T) => boolean,
  forMs: number = 0,
): Promise<T> {
  const deadline = performance.now() + forMs;
  for (;;) {
    const seen = await look();
    const leftMs = deadline - performance.now();
    if (isNews(seen) || leftMs <= 0) return seen;
    await setTimeout(Math.min(leftMs, LOOK_INTERVAL_MS), undefined, { ref: false });
  }
}
