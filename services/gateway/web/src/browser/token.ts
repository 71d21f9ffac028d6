import { batch, computed, signal } from "@preact/signals";
import * as z from "zod";
import { kept } from "./kept.ts";

/** The token in a whole link, or else the text itself. */
export function tokenIn(text: string): string {
  return (new URLSearchParams(text.split("#")[1]).get("token") ?? text).trim();
}

/**
 * The gateway's token. It is kept for all of this address's tabs, so that an alert's link works, but
 * only once the gateway has taken it: an old or a false link must not replace a good one.
 */
export class Token {
  readonly #taken = kept("token", z.string().nullable(), null);
  readonly #offered = signal<string | null>(null);
  readonly current = computed(() => this.#offered.value ?? this.#taken.value);

  constructor() {
    let before = this.#taken.peek();
    // Another tab has been given a new one.
    this.#taken.subscribe((now) => {
      if (now !== before) this.#offered.value = null;
      before = now;
    });
  }

  offer(token: string): void {
    this.#offered.value = token;
  }

  wasTaken(): void {
    batch(() => {
      this.#taken.value = this.current.peek();
      this.#offered.value = null;
    });
  }

  /** Falls back on the one that was last taken, if there is one. */
  wasRefused(): void {
    if (this.#taken.peek() !== null) this.#offered.value = null;
  }

  forget(): void {
    batch(() => {
      this.#taken.value = null;
      this.#offered.value = null;
    });
  }
}
