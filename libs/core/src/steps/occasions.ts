import type { Item } from "../ledger/state.ts";

/** Why the runner reports on an agent's behalf, where that can happen more than once. */
export type Occasion =
  "deadlock" | "dialog" | "illegible" | "quit" | "service" | "silent" | "stalled" | "stuck";

/** The id of the item's next report. It is the only place where the occasion is stored. */
export function reportIdFor(occasion: Occasion, item: Item): string {
  return `${occasion}-${item.id}-${item.reports.length}`;
}

export function isAbout(report: { readonly id: string }, ...occasions: Occasion[]): boolean {
  return occasions.some((occasion) => report.id.startsWith(`${occasion}-`));
}
