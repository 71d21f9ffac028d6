// What this browser keeps: how the page is arranged, and what has been read.

import { isEndedStatus, type Urgency } from "@bestir/core";
import type { SessionView } from "@bestir/protocol";
import { type Signal, signal } from "@preact/signals";
import * as z from "zod";

/**
 * A value that stays in this browser, and is the same in all of its tabs. Where storage is refused
 * or full, it lasts as long as the page.
 */
export function kept<T>(name: string, schema: z.ZodType<T>, fallback: T): Signal<T> {
  const key = `bestir.${name}`;
  const read = (): T => {
    try {
      return schema.parse(JSON.parse(localStorage.getItem(key) ?? ""));
    } catch {
      return fallback;
    }
  };
  const value = signal(read());
  value.subscribe((now) => {
    try {
      localStorage.setItem(key, JSON.stringify(now));
    } catch {}
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  return value;
}

export const Theme = z.enum(["system", "light", "dark"]);
export const PaneTab = z.enum(["timeline", "terminal", "items", "conversation", "changes", "plan"]);
export type PaneTab = z.infer<typeof PaneTab>;

export type Filter = Urgency | "all" | "unread";

/** The side pane's share of the window's width, in percent. */
export const PANE_SHARE = { min: 25, usual: 42, max: 75 } as const;
const FOLDED_MAX = 500;

/** How this person has arranged the page. */
export class Layout {
  readonly theme = kept("theme", Theme, "system");
  readonly paneTab = kept("pane-tab", PaneTab, "timeline");
  /** A plan has tabs of its own, and opens on its graph. */
  readonly planTab = signal<PaneTab>("plan");
  readonly search = signal("");
  readonly filter = signal<Filter>("all");
  readonly paneShare = kept<number>(
    "pane-share",
    z.number().min(PANE_SHARE.min).max(PANE_SHARE.max),
    PANE_SHARE.usual,
  );
  readonly inboxFolded = kept("inbox-folded", z.boolean(), false);
  /** The sessions whose children are hidden. */
  readonly folded = kept("folded", z.array(z.string()), []);

  fold(id: string, folded: boolean): void {
    const others = this.folded.value.filter((other) => other !== id);
    this.folded.value = folded ? [...others, id].slice(-FOLDED_MAX) : others;
  }
}

const MARKS_MAX = 5_000;

/** The times come from the sessions, so a wrong clock in this browser does not matter. */
const Marks = z.object({
  /** Everything up to this time is read. Null until the first visit has seen the fleet. */
  through: z.number().nullable(),
  /** The sessions that were opened since, with the activity that they then had. */
  opened: z.record(z.string(), z.number()),
});

/** Which sessions have come to a stop since this person last opened them. */
export class Unread {
  readonly #marks = kept("read", Marks, { through: null, opened: {} });

  has({ id, status, lastActivityAt }: SessionView): boolean {
    const { through, opened } = this.#marks.value;
    const hasStopped = isEndedStatus(status) || status === "blocked" || status === "idle";
    return hasStopped && through !== null && lastActivityAt > Math.max(through, opened[id] ?? 0);
  }

  markRead(sessions: readonly SessionView[]): void {
    const read = sessions
      .filter((one) => this.has(one))
      .map((one) => [one.id, one.lastActivityAt] as const);
    if (read.length === 0) return;
    const { through, opened } = this.#marks.value;
    const newest = Object.entries({ ...opened, ...Object.fromEntries(read) })
      .sort(([, a], [, b]) => b - a)
      .slice(0, MARKS_MAX);
    this.#marks.value = { through, opened: Object.fromEntries(newest) };
  }

  markAllRead(sessions: readonly SessionView[]): void {
    const through = sessions.reduce((at, { lastActivityAt }) => Math.max(at, lastActivityAt), 0);
    this.#marks.value = { through, opened: {} };
  }

  /** What happened before a browser's first visit is not news to it. */
  beginWith(sessions: readonly SessionView[]): void {
    if (this.#marks.peek().through === null) this.markAllRead(sessions);
  }
}
