import { signal } from "@preact/signals";

const TOKEN_KEY = "bestir.token";

export interface Place {
  readonly view: "fleet" | "stats";
  /** The key of the session or terminal in the side pane. */
  readonly open: string | null;
}

/** The link to a place. It never holds the token. */
export function linkTo({ view = "fleet", open = null }: Partial<Place>): string {
  if (view === "stats") return "#stats";
  if (open === null) return "#";
  return `#${new URLSearchParams({ [open.includes(".") ? "terminal" : "session"]: open })}`;
}

/** What the address bar says: where on the page one is, and at first also the token. */
export class Address {
  readonly place = signal<Place>({ view: "fleet", open: null });
  /** Kept for this tab alone: a reload works, and closing the tab forgets it. */
  readonly token = signal(inTab((storage) => storage.getItem(TOKEN_KEY)));

  constructor() {
    this.#read();
    addEventListener("hashchange", () => this.#read());
  }

  go(place: Partial<Place>): void {
    if (linkTo(place) === linkTo(this.place.peek())) return;
    history.pushState(null, "", linkTo(place));
    this.#read();
  }

  /** Takes a token, or a whole link that holds one. */
  unlock(text: string): void {
    const token = new URLSearchParams(text.split("#")[1]).get("token") ?? text.trim();
    inTab((storage) => storage.setItem(TOKEN_KEY, token));
    this.token.value = token;
  }

  #read(): void {
    const fields = new URLSearchParams(location.hash.slice(1));
    const open = fields.get("session") || fields.get("terminal") || null;
    this.place.value = { view: fields.has("stats") ? "stats" : "fleet", open };
    if (!fields.has("token")) return;
    this.unlock(location.hash);
    history.replaceState(null, "", linkTo(this.place.peek()));
  }
}

/** A browser may refuse storage. The link then works until the page is loaded again. */
function inTab<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}
