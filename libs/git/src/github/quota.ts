/** GitHub gives a user 5,000 points an hour, which their agents need too. This comes to 225. */
const POINT_INTERVAL_MS = 16_000;
/** What may be spent at once, after a quiet while. */
const BURST_POINTS = 12;
const DEFAULT_POLL_MS = 30_000;

/** One service's share of the quota. A host has two such services, and they stay under a tenth. */
export class Quota {
  readonly #intervalMs: number;
  /** When all that has been spent will have been earned. */
  #paidAt = -Infinity;

  /** Whoever sets a shorter poll than the default has chosen to spend more. */
  constructor(pollMs: number) {
    this.#intervalMs = POINT_INTERVAL_MS * Math.min(pollMs / DEFAULT_POLL_MS, 1);
  }

  spend(points: number, now: number): void {
    this.#paidAt = Math.max(this.#paidAt, now) + points * this.#intervalMs;
  }

  waitMs(now: number): number {
    return Math.max(this.#paidAt - BURST_POINTS * this.#intervalMs - now, 0);
  }
}
