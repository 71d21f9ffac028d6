import { type Checkout, messageOf, type SessionView } from "@bestir/protocol";
import { signal } from "@preact/signals";
import type { Api } from "./api.ts";

/** Each read may ask GitHub. */
const READ_INTERVAL_MS = 2 * 60_000;
const PENDING_INTERVAL_MS = 1_000;
const FOLDERS_KEPT_MAX = 1_000;

interface Reading {
  readonly checkout: Checkout;
  readonly dueAt: number;
}

const folderOf = ({ host, cwd }: SessionView): string => `${host}:${cwd}`;

/** The branches of sessions that have no terminal to tell of them. Only those in view are read. */
export class Checkouts {
  readonly #readings = signal<ReadonlyMap<string, Reading>>(new Map());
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
