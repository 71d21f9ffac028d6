import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, SessionId } from "./ids.ts";

/** In one mark, which fits a bus message even with the longest ids. A larger tree is never pruned. */
export const RETIRED_SESSIONS_MAX = 10_000;

/**
 * The mark in `ITEMS` from which on these sessions are gone for every reader and writer. It is never
 * removed, so their ids, and the keys behind them, stay taken.
 */
export const Retirement = z.object({
  v: z.literal(FORMAT_VERSION),
  type: z.literal("retirement"),
  id: EntryId,
  at: z.number(),
  /** Whole trees. */
  sessions: z.array(SessionId).min(1),
});
export type Retirement = z.infer<typeof Retirement>;

/** No host can be called `_`, so no host's credential can write a mark. */
export function retirementSubject(id: string): string {
  return `item._.retirement.${id}`;
}
