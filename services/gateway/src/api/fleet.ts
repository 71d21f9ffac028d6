import {
  deskOperations as desk,
  Explanation,
  HaltMode,
  Progress,
  pruneOperations,
  SetAside,
  StatsView,
  WakeView,
} from "@bestir/protocol";
import * as z from "zod";
import { type Route, route } from "./route.ts";

const { prune } = pruneOperations;

const names = z.array(z.string()).readonly();
const build = { version: z.string(), commit: z.string().nullable() };
const Status = z.object({
  home: z.string(),
  ...build,
  services: z.array(z.object({ name: z.string(), pid: z.int().nullable(), ...build })).readonly(),
  missing: names,
  stuck: names,
  mismatched: names,
  progress: z.record(z.string(), Progress),
  setAside: z.array(SetAside).readonly().nullable(),
});

const Cleaned = z.object({
  session: z.string(),
  name: z.string().nullable(),
  path: z.string().nullable(),
  branch: z.string().nullable(),
  removed: z.boolean(),
  reasons: names,
});

/** What is about no one session. */
export const fleetRoutes: readonly Route[] = [
  route({
    name: "listWakes",
    method: "GET",
    path: "/api/wakes",
    summary: "Every wake, oldest first",
    reply: z.array(WakeView),
    handle: ({ client }) => client.wakes(),
  }),
  route({
    name: "whyWake",
    method: "GET",
    path: "/api/wakes/:id/why",
    summary: "What became of a wake",
    reply: Explanation,
    handle: ({ client }, { id }) => client.why(id),
  }),
  route({
    name: "retryWake",
    method: "POST",
    path: "/api/wakes/:id/retry",
    summary: "Send a dead wake again",
    reply: desk.retry.reply,
    handle: ({ client }, { id }) => client.retry(id),
  }),
  route({
    name: "readHalt",
    method: "GET",
    path: "/api/halt",
    summary: "Whether the fleet is halted",
    reply: desk.halt.reply,
    handle: ({ client }) => client.halt(),
  }),
  route({
    name: "halt",
    method: "POST",
    path: "/api/halt",
    summary: "Pause or stop the fleet, or let it go on",
    input: z.object({ mode: HaltMode }),
    reply: desk.halt.reply,
    handle: ({ client }, _, { mode }) => client.halt(mode),
  }),
  route({
    name: "prune",
    method: "POST",
    path: "/api/prune",
    summary: "Remove the closed trees that have been still for long enough",
    input: prune.request.omit({ caller: true }).partial(),
    reply: prune.reply,
    handle: ({ client }, _, { olderThanMs, dryRun }) =>
      client.prune({ olderThanMs: olderThanMs ?? undefined, dryRun }),
  }),
  route({
    name: "clean",
    method: "POST",
    path: "/api/clean",
    summary:
      "Remove the worktrees on the gateway's host that are finished, clean, and merged or pushed",
    input: z.object({ dryRun: z.boolean(), ignored: z.boolean() }).partial(),
    reply: z.array(Cleaned),
    handle: ({ client }, _, options) => client.clean(options),
  }),
  route({
    name: "stats",
    method: "GET",
    path: "/api/stats",
    summary: "Wakes, wasted turns, latency and tokens",
    input: z.object({ session: z.string().optional().describe("Only the tree below it.") }),
    reply: StatsView,
    handle: ({ client }, _, { session }) => client.stats(session),
  }),
  route({
    name: "status",
    method: "GET",
    path: "/api/status",
    summary: "What is running, and whether it advances",
    reply: Status,
    handle: ({ client }) => client.stack.status(),
  }),
];
