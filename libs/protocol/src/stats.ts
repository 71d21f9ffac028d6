import * as z from "zod";
import { Cost } from "./cost.ts";
import { Via } from "./entries.ts";
import { Count } from "./fields.ts";
import { EntryId, HostName, SessionId } from "./ids.ts";
import { WakeState } from "./wake.ts";

/** Wakes in one reply about a session's record. With the longest ids, they take half a bus message. */
export const EFFECTS_PER_PAGE_MAX = 5_000;

export const TokenCounts = z.object({
  input: Count,
  output: Count,
  cacheRead: Count,
  cacheWrite: Count,
});
export type TokenCounts = z.infer<typeof TokenCounts>;

export const Tokens = z.discriminatedUnion("is", [
  TokenCounts.extend({ is: z.literal("known") }),
  /** The agent has no model. */
  z.object({ is: z.literal("none") }),
  z.object({ is: z.literal("unknown"), reason: z.string() }),
]);
export type Tokens = z.infer<typeof Tokens>;

/** What the ledger says of one wake. */
export const WakeFacts = z.object({
  id: EntryId,
  session: SessionId,
  about: z.object({ id: SessionId, name: z.string() }),
  kind: z.string(),
  state: WakeState,
  via: Via.nullable(),
  /** Why it was suppressed or is dead. */
  reason: z.string().nullable(),
  /** Whether it is a `pending` that the rules kept from being a wake at all. */
  suppressedRelay: z.boolean(),
  /** From the report to the receipt. Null until there is a receipt. */
  latencyMs: z.number().nullable(),
});
export type WakeFacts = z.infer<typeof WakeFacts>;

/** What the ledger says of one session. */
export const SessionFacts = z.object({
  id: SessionId,
  name: z.string(),
  parent: SessionId.nullable(),
  host: HostName,
  agent: z.string(),
  gateTurns: Count,
  nudges: Count,
});
export type SessionFacts = z.infer<typeof SessionFacts>;

/** Whether the turn that a wake began or joined changed anything. */
export const WakeEffect = z.object({ wake: EntryId, changed: z.boolean() });
export type WakeEffect = z.infer<typeof WakeEffect>;

/** The tokens of several sessions. If any of theirs are unknown, the counts are only a floor. */
const Sum = z.discriminatedUnion("is", [
  z.object({ is: z.literal("none") }),
  TokenCounts.extend({ is: z.literal("known") }),
  z.object({ is: z.literal("unknown"), unknownSessions: Count, atLeast: TokenCounts }),
]);
export type TokenSum = z.infer<typeof Sum>;

/** The same figures are given for the whole, and for each path and edge. */
const Figures = z.object({
  minted: Count,
  delivered: Count,
  queued: Count,
  suppressed: Count,
  dead: Count,
  suppressedRelays: Count,
  /** Of the delivered wakes. `share` leaves out the unknown ones, and is null if all are. */
  changedNothing: z.object({
    count: Count,
    of: Count,
    unknown: Count,
    share: z.number().nullable(),
  }),
  latencyMs: z.object({ p50: z.number(), p99: z.number() }).nullable(),
});

/** What `stats` gives. */
export const StatsView = z.object({
  wakes: Figures,
  paths: z.object({ warm: Figures, cold: Figures }),
  kinds: z.array(Figures.extend({ kind: z.string() })),
  /** From the session that the news is about, to the one that it is for. The busiest is first. */
  edges: z.array(Figures.extend({ from: WakeFacts.shape.about, to: WakeFacts.shape.about })),
  suppressions: z.array(z.object({ reason: z.string(), count: Count })),
  gateTurns: Count,
  nudges: Count,
  tokens: Sum,
  costUsd: Cost.shape.costUsd,
  cost: Cost,
  sessions: z.array(
    SessionFacts.extend({
      tokens: Tokens,
      treeTokens: Sum,
      costUsd: Cost.shape.costUsd,
      cost: Cost,
      treeCost: Cost,
    }),
  ),
});
export type StatsView = z.infer<typeof StatsView>;
