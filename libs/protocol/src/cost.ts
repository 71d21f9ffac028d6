import * as z from "zod";

const Dollars = z.number().nonnegative();

/** At list prices, which are not a subscription's bill. What has no known price is never zero. */
export const Cost = z.object({
  /** Null unless all of it is known. */
  costUsd: Dollars.nullable(),
  /** The part that is known. */
  atLeastUsd: Dollars,
  /** The dearest comes first. A null is a model that has no price. */
  models: z.array(
    z.object({ model: z.string(), costUsd: Dollars.nullable(), atLeastUsd: Dollars }),
  ),
  /** The sessions whose records could not be read. */
  unreadSessions: z.int().nonnegative(),
  /** Turns that are under way, or were cut short, of an agent that counts only at a turn's end. */
  uncountedTurns: z.int().positive().optional(),
});
export type Cost = z.infer<typeof Cost>;

export const CostView = z.object({
  /** The session's own, but for a plan that of its tasks. Null if it is not known. */
  costUsd: Dollars.nullable(),
  own: Cost,
  /** With all the sessions below it. */
  tree: Cost,
});
export type CostView = z.infer<typeof CostView>;
