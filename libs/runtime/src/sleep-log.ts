import { join } from "node:path";
import type { Sleep } from "@bestir/core";
import { readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION, messageOf } from "@bestir/protocol";
import * as z from "zod";
import type { ServiceContext } from "./service.ts";

const TICK_INTERVAL_MS = 1_000;
/** A tick this late was not merely delayed. Were it, a limit would only be that much later. */
const SLEEP_MIN_MS = 3_000;
const SLEEPS_KEPT_MAX = 500;

const Stored = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  sleeps: z.array(z.looseObject({ from: z.number(), to: z.number() })),
});

/**
 * When this machine was not running, known by the wall clock leaping between two ticks. That also
 * catches a paused virtual machine and a clock that was set forward, which a monotonic clock misses.
 */
export class SleepLog {
  readonly #path: string;
  readonly #context: ServiceContext;
  readonly #listeners = new Set<() => void>();
  #stored: z.infer<typeof Stored>;
  #lastTick = Date.now();

  static async start(context: ServiceContext): Promise<SleepLog> {
    const path = join(context.home.root, `sleeps-${context.name}.json`);
    const stored = (await readJson(path, Stored)) ?? { v: FORMAT_VERSION, sleeps: [] };
    return new SleepLog(path, context, stored);
  }

  private constructor(path: string, context: ServiceContext, stored: z.infer<typeof Stored>) {
    this.#path = path;
    this.#context = context;
    this.#stored = stored;
    const timer = setInterval(() => this.read(), TICK_INTERVAL_MS).unref();
    context.signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** Calls `listener` after each sleep, since timers stand still in one. Gives the way to stop. */
  onWaking(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The time, with every sleep up to it. On waking, any timer may be the first to ask. */
  read(): { now: number; sleeps: readonly Sleep[] } {
    const [from, now] = [this.#lastTick, Date.now()];
    this.#lastTick = now;
    if (now - from >= SLEEP_MIN_MS) {
      const sleeps = [...this.#stored.sleeps, { from, to: now }].slice(-SLEEPS_KEPT_MAX);
      this.#stored = { ...this.#stored, sleeps };
      writeJson(this.#path, this.#stored).catch((error: unknown) => {
        this.#context.log.warn({ cause: messageOf(error) }, "a sleep was not saved");
      });
      for (const listener of this.#listeners) listener();
    }
    return { now, sleeps: this.#stored.sleeps };
  }
}
