import { batch, computed, signal } from "@preact/signals";
import * as z from "zod";
import { kept } from "./kept.ts";

const OTHER_VIEWS = ["stats", "digest"] as const;

interface Place {
  readonly view: "fleet" | (typeof OTHER_VIEWS)[number];
  /** The key of the session or terminal in the side pane. */
  readonly open: string | null;
  /** The id of the inbox entry to go to. */
  readonly entry: string | null;
}

/** The link to a place. It never holds the token. */
export function linkTo({ view = "fleet", open = null, entry = null }: Partial<Place>): string {
  if (view !== "fleet") return `#${view}`;
  if (open === null) return entry === null ? "#" : `#${new URLSearchParams({ entry })}`;
  return `#${new URLSearchParams({ [open.includes(".") ? "terminal" : "session"]: open })}`;
}

/** What the address bar says: where on the page one is, and at first also the token. */
export class Address {
  readonly place = signal<Place>({ view: "fleet", open: null, entry: null });
  readonly #token: Token;

  constructor(token: Token) {
    this.#token = token;
    this.#read();
    addEventListener("hashchange", () => this.#read());
  }

  go(place: Partial<Place>): void {
    if (linkTo(place) === linkTo(this.place.peek())) return;
    history.pushState(null, "", linkTo(place));
    this.#read();
  }

  #read(): void {
    const fields = new URLSearchParams(location.hash.slice(1));
    const field = (name: string): string | null => fields.get(name)?.trim() || null;
    this.place.value = {
      view: OTHER_VIEWS.find((view) => fields.has(view)) ?? "fleet",
      open: field("session") ?? field("terminal"),
      entry: field("entry"),
    };
    if (!fields.has("token")) return;
    this.#token.offer(tokenIn(location.hash));
    history.replaceState(null, "", linkTo(this.place.peek()));
  }
}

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
