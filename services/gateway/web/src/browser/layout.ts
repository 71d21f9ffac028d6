import type { Urgency } from "@bestir/core";
import { signal } from "@preact/signals";
import * as z from "zod";
import { kept } from "./kept.ts";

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
