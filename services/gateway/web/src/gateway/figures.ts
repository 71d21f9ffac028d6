import type { Stats } from "@bestir/core";
import { messageOf } from "@bestir/protocol";
import { computed, signal } from "@preact/signals";
import type { Api } from "./api.ts";

const READ_INTERVAL_MIN_MS = 15_000;
/**
 * Stats read every agent's whole record. The page spends at most one part in this many of its time
 * on them.
 */
const REST_FACTOR = 30;

interface Reading {
  readonly stats: Stats;
  readonly at: number;
  /** Whether it counts the old trees of the archive. */
  readonly hasPast: boolean;
}

/** The fleet's stats, which are too costly to read again on every change. */
export class Figures {
  readonly reading = signal<Reading | null>(null);
  readonly error = signal<string | null>(null);
  readonly busy = signal(false);
  readonly bySession = computed(
    () => new Map(this.reading.value?.stats.sessions.map((session) => [session.id, session])),
  );
  readonly #api: Api;
  #dueAt = 0;
  #readFor: unknown;

  constructor(api: Api) {
    this.#api = api;
  }

  /** Reads again if enough time has passed, and the fleet has changed since the last read. */
  refresh(version: unknown): void {
    if (version === this.#readFor || this.busy.peek() || performance.now() < this.#dueAt) return;
    this.#readFor = version;
    void this.read();
  }

  /** After an outage, so that a failure from it does not go on showing. */
  retry(): void {
    if (this.error.peek() !== null) void this.read();
  }

  async read(): Promise<void> {
    if (this.busy.peek()) return;
    this.busy.value = true;
    const began = performance.now();
    const hasPast = this.#api.wantsPast.peek();
    try {
      this.reading.value = { stats: await this.#api.stats(), at: Date.now(), hasPast };
      this.error.value = null;
    } catch (error) {
      this.error.value = messageOf(error);
      this.#readFor = undefined;
    }
    const ended = performance.now();
    this.#dueAt = ended + Math.max((ended - began) * REST_FACTOR, READ_INTERVAL_MIN_MS);
    this.busy.value = false;
    if (this.#api.wantsPast.peek() !== hasPast) await this.read();
  }
}
