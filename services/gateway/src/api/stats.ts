import { SessionFacts, TokenCounts, Tokens, WakeFacts } from "@bestir/protocol";
import { z } from "zod";
import { type Route, route } from "./route.ts";

const count = z.int();

const TokenSum = z.discriminatedUnion("is", [
  z.object({ is: z.literal("none") }),
  TokenCounts.extend({ is: z.literal("known") }),
  z.object({ is: z.literal("unknown"), unknownSessions: count, atLeast: TokenCounts }),
]);

const Figures = z.object({
  minted: count,
  delivered: count,
  queued: count,
  suppressed: count,
  dead: count,
  suppressedRelays: count,
  changedNothing: z.object({ count, of: count, unknown: count, share: z.number().nullable() }),
  latencyMs: z.object({ p50: z.number(), p99: z.number() }).nullable(),
});

const Stats = z.object({
  wakes: Figures,
  paths: z.object({ warm: Figures, cold: Figures }),
  kinds: z.array(Figures.extend({ kind: z.string() })),
  edges: z.array(Figures.extend({ from: WakeFacts.shape.about, to: WakeFacts.shape.about })),
  suppressions: z.array(z.object({ reason: z.string(), count })),
  gateTurns: count,
  nudges: count,
  tokens: TokenSum,
  sessions: z.array(SessionFacts.extend({ tokens: Tokens, treeTokens: TokenSum })),
});

export const statsRoute: Route = route({
  name: "stats",
  method: "GET",
  path: "/api/stats",
  summary: "Wakes, wasted turns, latency and tokens",
  input: z.object({ session: z.string().optional().describe("Only the tree below it.") }),
  reply: Stats,
  handle: ({ client }, _, { session }) => client.stats(session),
});
