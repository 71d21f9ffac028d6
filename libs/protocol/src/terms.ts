import * as z from "zod";
import { Checks } from "./checks.ts";

const DAY_MS = 24 * 60 * 60 * 1000;
const SPAN_MAX_MS = 3650 * DAY_MS;
const SPAN_RULE = "A time limit is above zero, and ten years at most. Give another.";
const Span = z.number().positive(SPAN_RULE).max(SPAN_MAX_MS, SPAN_RULE);
const Count = z.number().int().nonnegative();

/** The ways in which a session ends when nobody ends it. They are stored when it is dispatched. */
export const Exits = z.object({
  idleMs: Span.describe("How long its item may stay open with nothing to do or to wait for"),
  blockedMs: Span.describe("How long it may stay blocked"),
  lifetimeMs: Span.describe("How long its work may take, whatever it is doing"),
  nudges: Count.describe("How often in a row it may be nudged"),
  revivals: Count.describe("How often it is resumed after dying in mid-turn"),
  checkRetries: Count.describe("How often a failed check goes back to it"),
  permissionMs: Span.optional().describe("How long a permission request waits before it is denied"),
});
export type Exits = z.infer<typeof Exits>;

export const DEFAULT_EXITS: Exits = {
  idleMs: 2 * DAY_MS,
  blockedMs: 3 * DAY_MS,
  lifetimeMs: 30 * DAY_MS,
  nudges: 10,
  revivals: 5,
  checkRetries: 3,
};

/** What a session is held to. Every door takes these, and the session can change none of them. */
export const Terms = z.object({
  checks: Checks.optional(),
  exits: Exits.partial().optional().describe("Those left out come from its host's settings"),
  maxTokens: z
    .number()
    .int()
    .positive("A budget of tokens is above zero. Give a larger one.")
    .optional()
    .describe("The tokens that it and all the sessions below it may use together"),
  maxCostUsd: z
    .number()
    .positive("A budget of dollars is above zero. Give a larger one.")
    .optional()
    .describe("The dollars that it and all the sessions below it may cost together"),
});
export type Terms = z.infer<typeof Terms>;
