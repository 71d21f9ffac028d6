import { StatsView } from "@bestir/protocol";
import { z } from "zod";
import { type Route, route } from "./route.ts";

export const statsRoute: Route = route({
  name: "stats",
  method: "GET",
  path: "/api/stats",
  summary: "Wakes, wasted turns, latency and tokens",
  input: z.object({ session: z.string().optional().describe("Only the tree below it.") }),
  reply: StatsView,
  handle: ({ client }, _, { session }) => client.stats(session),
});
