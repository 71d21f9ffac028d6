// Looking back at work: what was said, what changed and what it cost.
import * as z from "zod";
import { Cost, CostView } from "../cost.ts";
import { caller, Reference } from "../fields.ts";
import { SessionId } from "../ids.ts";
import { InboxEntry } from "../inbox.ts";
import { PAGE_ROWS_MAX } from "../limits.ts";
import { DiffPage, DiffQuery, LogPage, LogQuery } from "../pages.ts";
import { SessionView } from "../views.ts";
import { type Declaration, MARGIN_MS } from "./declaration.ts";
import { runnerOperations } from "./host-services.ts";

const ofOneSession = {
  effect: "reads",
  callers: "anyone",
  joinedHosts: { sessions: ["target"] },
} as const;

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

export const history = {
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
    request: z.object({ caller, target: Reference }),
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
