import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, SessionId } from "./ids.ts";
import type { Operation } from "./operation.ts";

/** In one mark, which fits a bus message even with the longest ids. A larger tree is never pruned. */
export const RETIRED_SESSIONS_MAX = 10_000;
/** Each session takes several synced writes to remove. */
export const PRUNE_TIMEOUT_MS = 10 * 60_000;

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

const Count = z.number().int().nonnegative();

export const pruneOperations = {
  /** With a null age, the wake-router's own setting counts. */
  prune: {
    request: z.object({
      caller: SessionId.nullable(),
      olderThanMs: z.number().nonnegative().nullable(),
      dryRun: z.boolean(),
    }),
    reply: z.object({ trees: Count, sessions: Count, olderThanMs: z.number() }),
  },
} as const satisfies Record<string, Operation>;
export type PruneOperations = typeof pruneOperations;
