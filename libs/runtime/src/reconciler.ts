import { setImmediate } from "node:timers/promises";
import { messageOf } from "@bestir/protocol";
import ms from "ms";
import type { Logger } from "./service.ts";
import type { Reading } from "./vitals.ts";

const RETRY_DELAY_MIN_MS = 100;
const RETRY_DELAY_MAX_MS = 30_000;
/** A longer timer overflows and fires at once. */
const TIMER_MAX_MS = 2 ** 31 - 1;

/** Brings one key up to date. Returns how soon to look again, or null to wait for a `touch`. */
export type Reconcile = (key: string) => Promise<number | null>;

interface Task {
  running: Promise<void> | null;
  again: boolean;
  timer: NodeJS.Timeout | null;
  failures: number;
  /** When the work now owed was first tried, and why it last failed. Null once a call succeeds. */
  owed: { since: number; cause: string | null } | null;
}

/**
 * Calls `reconcile` for each key that was touched, one call at a time for a key. Touches during a
 * call add up to one more call, and a call that throws is repeated with backoff, so the work
 * depends on the state alone and never on having seen each change.
 */
export class Reconciler {
  readonly #tasks = new Map<string, Task>();
  readonly #reconcile: Reconcile;
  readonly #log: Logger;
  #stopped = false;

  constructor(reconcile: Reconcile, log: Logger) {
    this.#reconcile = reconcile;
    this.#log = log;
  }

  touch(key: string): void {
    if (this.#stopped) return;
    const task = this.#tasks.get(key) ?? {
      running: null,
      again: false,
      timer: null,
      failures: 0,
      owed: null,
    };
    this.#tasks.set(key, task);
    if (task.timer !== null) clearTimeout(task.timer);
    task.timer = null;
    task.again = true;
    // Whoever made the change goes on first, and the changes of one turn of the loop make one call.
    task.running ??= setImmediate().then(() => this.#run(key, task));
  }

  /** Touches each key that is waiting for its time to come. */
  touchWaiting(): void {
    for (const [key, { timer }] of this.#tasks) if (timer !== null) this.touch(key);
  }

  /** Stuck if any key has gone `limitMs` with a call that hangs, or with calls that all fail. */
  progress(limitMs: number): Reading {
    const now = performance.now();
    const [oldest, ...others] = [...this.#tasks]
      .flatMap(([key, { owed }]) => (owed && now - owed.since > limitMs ? [{ key, ...owed }] : []))
      .sort((a, b) => a.since - b.since);
    if (oldest === undefined) return { state: "advancing", detail: "nothing is overdue" };
    const { key, since, cause } = oldest;
    const age = ms(Math.round(now - since));
    const fault = cause === null ? `has hung for ${age}` : `has failed for ${age} (${cause})`;
    const more = others.length > 0 ? `, and ${others.length} more are overdue` : "";
    const work = cause === null ? "running" : "failing";
    return { state: "stuck", detail: `work on ${key} ${fault}${more}`, work };
  }

  /** Starts nothing more, and waits for the calls that are under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    const tasks = [...this.#tasks.values()];
    for (const { timer } of tasks) if (timer !== null) clearTimeout(timer);
    await Promise.all(tasks.map((task) => task.running));
  }

  async #run(key: string, task: Task): Promise<void> {
    let delayMs: number | null = null;
    while (task.again && !this.#stopped) {
      task.again = false;
      task.owed ??= { since: performance.now(), cause: null };
      try {
        delayMs = await this.#reconcile(key);
        task.failures = 0;
        task.owed = null;
      } catch (error) {
        if (task.owed !== null) task.owed.cause = messageOf(error);
        delayMs = Math.min(RETRY_DELAY_MIN_MS * 2 ** task.failures++, RETRY_DELAY_MAX_MS);
        if (!this.#stopped) this.#log.warn({ key, delayMs, cause: messageOf(error) }, "will retry");
      }
    }
    task.running = null;
    if (delayMs === null || this.#stopped) this.#tasks.delete(key);
    else task.timer = setTimeout(() => this.touch(key), Math.min(delayMs, TIMER_MAX_MS));
  }
}
