import { pause } from "./aborted.ts";

/** Each job of a CI run sends word, and a forge's API has a rate limit. */
export const HURRIED_GAP_MS = 1_000;
/** An API can lag behind its own webhook, so one more look follows this soon. */
const SECOND_LOOK_MS = 5_000;

/** The wait between two looks at something, which word of a change cuts short. */
export class PollTimer {
  #hurried = new AbortController();
  #looksAgain = false;
  #lastHurriedAt = -Infinity;

  /** Ends the wait. During a look it ends the next one, since that look may be out of date. */
  hurry(): void {
    this.#hurried.abort();
  }

  async wait(usualMs: number, stop: AbortSignal): Promise<void> {
    if (stop.aborted) return;
    const hurry = (): void => this.hurry();
    stop.addEventListener("abort", hurry);
    const waitMs = this.#looksAgain ? Math.min(usualMs, SECOND_LOOK_MS) : usualMs;
    await pause(waitMs, this.#hurried.signal);
    stop.removeEventListener("abort", hurry);

    this.#looksAgain = this.#hurried.signal.aborted;
    if (!this.#looksAgain) return;
    await pause(Math.max(this.#lastHurriedAt + HURRIED_GAP_MS - performance.now(), 0), stop);
    this.#lastHurriedAt = performance.now();
    this.#hurried = new AbortController();
  }
}
