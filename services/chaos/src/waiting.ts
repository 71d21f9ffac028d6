// Waiting on a fleet that is under faults. Each throws the reason of `abandoned`, if that comes first.
import { Unavailable } from "@bestir/protocol";
import { pause } from "@bestir/runtime";

export const RETRY_INTERVAL_MS = 100;

/** Repeats a request until the fleet answers it. Each has a key, or does nothing the second time. */
export async function insist<T>(request: () => Promise<T>, abandoned: AbortSignal): Promise<T> {
  for (;;) {
    abandoned.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
    await pause(RETRY_INTERVAL_MS, abandoned);
  }
}

export async function until(
  holds: () => boolean | Promise<boolean>,
  intervalMs: number,
  abandoned: AbortSignal,
): Promise<void> {
  while (!(await holds())) {
    await pause(intervalMs, abandoned);
    abandoned.throwIfAborted();
  }
}
