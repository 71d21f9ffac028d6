import { signal } from "@preact/signals";
import { type Token, tokenIn } from "./token.ts";

const OTHER_VIEWS = ["stats", "digest"] as const;

export interface Place {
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
