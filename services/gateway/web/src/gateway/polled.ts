// What no event tells of, and so is read again from time to time.

import { type Stats, troublesOf } from "@bestir/core";
import { type Checkout, type HostView, messageOf, type SessionView } from "@bestir/protocol";
import { computed, signal } from "@preact/signals";
import type { Api } from "./api.ts";

/** Each read may ask GitHub. */
const READ_INTERVAL_MS = 2 * 60_000;
const PENDING_INTERVAL_MS = 1_000;
const FOLDERS_KEPT_MAX = 1_000;

interface CheckoutReading {
  readonly checkout: Checkout;
  readonly dueAt: number;
}

const folderOf = ({ host, cwd }: SessionView): string => `${host}:${cwd}`;

/** The branches of sessions that have no terminal to tell of them. Only those in view are read. */
export class Checkouts {
  readonly #readings = signal<ReadonlyMap<string, CheckoutReading>>(new Map());
  readonly #wanted = new Set<{ session: SessionView }>();
  readonly #api: Api;
  #busy = false;

  constructor(api: Api) {
    this.#api = api;
  }

  of = (session: SessionView): Checkout | null =>
    this.#readings.value.get(folderOf(session))?.checkout ?? null;

  /** Returns a function to call once it is no longer in view. */
  want(session: SessionView): () => void {
    const wish = { session };
    this.#wanted.add(wish);
    void this.refresh();
    return () => this.#wanted.delete(wish);
  }

  /** Reads those that are due, one at a time. */
  async refresh(): Promise<void> {
    if (this.#busy || document.hidden) return;
    this.#busy = true;
    for (const { session } of this.#wanted) {
      const folder = folderOf(session);
      if (performance.now() < (this.#readings.peek().get(folder)?.dueAt ?? 0)) continue;
      const checkout = await this.#api.checkout(session.id).catch(unavailable);
      // The host goes on with a read that it has not finished, so the next ask finds it done.
      const dueAt =
        performance.now() +
        (checkout.pr.kind === "pending" ? PENDING_INTERVAL_MS : READ_INTERVAL_MS);
      const others = [...this.#readings.peek()].slice(-FOLDERS_KEPT_MAX);
      this.#readings.value = new Map([...others, [folder, { checkout, dueAt }]]);
    }
    this.#busy = false;
  }
}

function unavailable(error: unknown): Checkout {
  return { branch: null, pr: { kind: "unavailable", code: "unknown", detail: messageOf(error) } };
}

const READ_INTERVAL_MIN_MS = 15_000;
/**
 * Stats read every agent's whole record. The page spends at most one part in this many of its time
 * on them.
 */
const REST_FACTOR = 30;

interface StatsReading {
  readonly stats: Stats;
  readonly at: number;
  /** Whether it counts the old trees of the archive. */
  readonly hasPast: boolean;
}

/** The fleet's stats, which are too costly to read again on every change. */
export class Figures {
  readonly reading = signal<StatsReading | null>(null);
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

/** Which services and hosts are down. One that dies writes nothing, so no event tells of it. */
export class Health {
  readonly troubles = signal<readonly string[]>([]);
  /** Null until they have been read. */
  readonly hosts = signal<readonly HostView[] | null>(null);
  readonly #api: Api;
  #busy = false;
  #lastSeen: readonly string[] = [];

  constructor(api: Api) {
    this.#api = api;
  }

  /** A failed read leaves what was known. If the whole fleet is silent, the page says that instead. */
  async refresh(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    const [status, hosts] = await Promise.allSettled([this.#api.status(), this.#api.hosts()]);
    if (hosts.status === "fulfilled") this.hosts.value = hosts.value;
    if (status.status === "fulfilled") {
      const seen = troublesOf(status.value, this.hosts.peek() ?? []);
      // It takes two looks in a row, so that a restart or one slow answer raises no banner.
      const troubles = this.#lastSeen.length > 0 ? seen : [];
      this.#lastSeen = seen;
      if (troubles.join() !== this.troubles.peek().join()) this.troubles.value = troubles;
    }
    this.#busy = false;
  }
}
