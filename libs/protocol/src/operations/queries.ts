// Reading sessions and wakes: how they stand, what was said and changed, and what it cost.
import * as z from "zod";
import { CHANGES_HEARTBEAT_MS, ChangeCursor, ChangedNames } from "../changes.ts";
import { Cost, CostView } from "../cost.ts";
import { caller, Nothing, Reference } from "../fields.ts";
import { SessionId } from "../ids.ts";
import { InboxEntry } from "../inbox.ts";
import { PAGE_ROWS_MAX } from "../limits.ts";
import { DiffPage, DiffQuery, LogPage, LogQuery } from "../pages.ts";
import { Cursor, page } from "../requests.ts";
import { SessionFacts, StatsView, WakeFacts } from "../stats.ts";
import { Explanation, SessionDetail, SessionView, SetAside, WakeView } from "../views.ts";
import { Checkout } from "../waits.ts";
import { type Declaration, MARGIN_MS } from "./declaration.ts";
import { runnerOperations } from "./host-services.ts";

const reads = { effect: "reads", callers: "anyone" } as const;
const ofOneSession = {
  ...reads,
  request: z.object({ caller, target: Reference }),
  joinedHosts: { sessions: ["target"] },
} as const;
const since = z
  .number()
  .optional()
  .describe("Old finished trees may be left out, if last active before this Unix time in ms.");
/** `root` is the tree to count, or null for the fleet. */
const Scope = z.object({ root: SessionId.nullable(), from: Cursor, since });

export const Digest = z.object({
  /** In Unix milliseconds. What needs a person, is unmerged or is still going counts however old. */
  since: z.number(),
  needsYou: z.array(InboxEntry),
  landed: z.array(SessionView),
  unmerged: z.array(SessionView),
  /** Aborted ones too. The summary of each says why. */
  failed: z.array(SessionView),
  /** Done, with nothing to land or to merge. */
  done: z.array(SessionView),
  going: z.array(SessionView),
  outages: z.array(z.object({ at: z.number(), text: z.string() })),
  /** All that the sessions which were active in that time have cost, from their beginnings. */
  cost: Cost,
});
export type Digest = z.infer<typeof Digest>;

export const queries = {
  list: {
    ...reads,
    description: "Every session, oldest first",
    request: z.object({
      from: Cursor,
      ids: z
        .array(SessionId)
        .max(PAGE_ROWS_MAX, `Name ${PAGE_ROWS_MAX} sessions at most, or list them all.`)
        .optional()
        .describe("Only those of these that exist."),
      since,
    }),
    reply: page(SessionView).extend({
      oldTrees: z.number().optional(),
      oldSessions: z.number().optional(),
    }),
    pagedBy: "from",
    joinedHosts: { rows: { session: "id" }, inCode: true },
    method: { name: "list" },
    routes: { listSessions: "GET /api/sessions" },
    tool: {
      name: "list",
      description:
        "List the fleet's sessions, with a line on each: unfinished ones, then the latest.",
    },
  },

  show: {
    ...ofOneSession,
    description:
      "One session, with its items and waits. The ID may be that of a question or an item",
    reply: SessionDetail,
    method: { name: "show", args: ["target"] },
    routes: { show: "GET /api/sessions/:id" },
    tool: {
      name: "show",
      description:
        "Look at one session: its status, what it waits on, its items, and more of its result than a wake quotes.",
    },
  },

  wait: {
    description: "The session once its latest item has an outcome, or as it is at the timeout",
    answeredBy: "client",
    request: z.object({ target: Reference, timeoutMs: z.number().optional() }),
    reply: SessionDetail,
    effect: "reads",
    method: { name: "wait", args: ["target"], extras: ["signal", "onLook"] },
    routes: { wait: "GET /api/sessions/:id/wait" },
  },

  why: {
    ...ofOneSession,
    description: "What happened to a session or a wake, what holds it up, and what to do",
    reply: Explanation,
    method: { name: "why", args: ["target"] },
    routes: { why: "GET /api/sessions/:id/why", whyWake: "GET /api/wakes/:id/why" },
  },

  checkout: {
    ...ofOneSession,
    description: "The branch that a session's folder is on, and that branch's pull request",
    reply: Checkout,
    method: { name: "checkout", args: ["target"] },
    routes: { sessionCheckout: "GET /api/sessions/:id/checkout" },
  },

  wakes: {
    ...reads,
    description: "The wakes of the fleet or of one session, oldest first",
    request: z.object({ caller, target: Reference.nullable().default(null), from: Cursor }),
    reply: page(WakeView),
    pagedBy: "from",
    joinedHosts: { sessions: ["target"], rows: { session: "session" } },
    method: { name: "wakes", args: ["target"] },
    routes: { listWakes: "GET /api/wakes", sessionWakes: "GET /api/sessions/:id/wakes" },
  },

  changes: {
    ...reads,
    description: "What has changed. It replies once something has, or at the heartbeat",
    request: z.object({ after: ChangeCursor.nullable() }),
    reply: z.object({
      cursor: ChangeCursor,
      /** Null stands for anything at all. */
      changed: ChangedNames.extend({
        /** By session or terminal, of those that changed: the ids of its inbox entries. */
        needs: z.record(z.string(), z.array(z.string())),
      }).nullable(),
    }),
    timeoutMs: CHANGES_HEARTBEAT_MS + MARGIN_MS,
    joinedHosts: { inCode: true },
  },

  "set-aside": {
    ...reads,
    description: "The most recent stored messages that could not be used",
    request: Nothing,
    reply: z.array(SetAside),
    joinedHosts: { inCode: true },
  },

  // The client sums the facts of the next three, so that no reply grows with the fleet.
  stats: {
    description: "Wakes, wasted turns, latency and tokens",
    answeredBy: "client",
    request: z.object({
      session: z.string().optional().describe("Only the tree below it."),
      since,
    }),
    reply: StatsView,
    effect: "reads",
    method: { name: "stats", args: ["session"] },
    routes: { stats: "GET /api/stats" },
  },

  "stats-wakes": {
    ...reads,
    description: "What the ledger says of each wake",
    request: Scope,
    reply: page(WakeFacts),
    pagedBy: "from",
    joinedHosts: { rows: { session: "session" } },
  },

  "stats-sessions": {
    ...reads,
    description: "What the ledger says of each session",
    request: Scope,
    reply: page(SessionFacts.extend({ hostAnswers: z.boolean() })),
    pagedBy: "from",
    joinedHosts: { rows: { session: "id" } },
  },

  "stats-usage": {
    ...reads,
    ...runnerOperations.usage,
    description: "What a session's own records say, as its host reads them",
    timeoutMs: runnerOperations.usage.timeoutMs + MARGIN_MS,
    joinedHosts: { sessions: ["session", "others"] },
  },

  log: {
    ...ofOneSession,
    description: "A page of a session's conversation, from its agent's own record",
    request: LogQuery.extend({ caller, target: Reference }),
    reply: LogPage,
    timeoutMs: runnerOperations.log.timeoutMs + MARGIN_MS,
    method: { name: "log", args: ["target"] },
    routes: { log: "GET /api/sessions/:id/log" },
  },

  diff: {
    ...ofOneSession,
    description: "A page of what a session has changed, uncommitted work included",
    request: DiffQuery.extend({ caller, target: Reference }),
    reply: DiffPage,
    timeoutMs: runnerOperations.diff.timeoutMs + MARGIN_MS,
    method: { name: "diff", args: ["target"] },
    routes: { diff: "GET /api/sessions/:id/diff" },
  },

  cost: {
    ...ofOneSession,
    description: "What a session and its tree have cost, by model",
    reply: CostView,
    timeoutMs: 60_000,
    method: { name: "cost", args: ["target"] },
    routes: { cost: "GET /api/sessions/:id/cost" },
  },

  "cost-sum": {
    ...ofOneSession,
    description: "What these sessions themselves have cost together",
    request: z.object({ caller, sessions: z.array(SessionId).max(PAGE_ROWS_MAX) }),
    reply: Cost,
    timeoutMs: 60_000,
    joinedHosts: { sessions: ["sessions"] },
  },

  digest: {
    description: "What needs a person, what landed, what failed, what goes on, and the cost",
    answeredBy: "client",
    request: z.object({
      since: z.number().optional().describe("In Unix milliseconds. Default: 24 hours ago."),
    }),
    reply: Digest,
    effect: "reads",
    method: { name: "digest" },
    routes: { digest: "GET /api/digest" },
  },
} as const satisfies Record<string, Declaration>;
