// What a dispatch fixes about the work: the session's spec and grant, its item's gate, and a plan's tasks.
import * as z from "zod";
import { EnvironmentId } from "./environment.ts";
import { EntryId, HostList, SessionId, TerminalId } from "./ids.ts";
import { Issue, Target } from "./landing.ts";
import { DEFAULT_EXITS, Exits } from "./terms.ts";
import { Worktree } from "./worktree.ts";

export const Subscription = z.enum(["results", "everything"]);
export type Subscription = z.infer<typeof Subscription>;

const Limit = z.number().int().nonnegative();

/** What a session may dispatch. A child's grant is never wider than its parent's. */
export const Grant = z.object({
  /** How many levels may lie below it. At 0 it can neither start sessions nor send to them. */
  depth: Limit,
  /** How many unfinished children it may have at once. */
  children: Limit,
  /** How many sessions may ever lie below it. */
  sessions: Limit,
  /** The hosts that it may dispatch to, beyond its own and those that its host is allowed. */
  hosts: HostList.optional(),
});
export type Grant = z.infer<typeof Grant>;

export const DEFAULT_GRANT: Grant = { depth: 8, children: 100, sessions: 1000 };

/** What is fixed about a session when it is dispatched. */
export const SessionSpec = z.object({
  name: z.string(),
  agent: z.string(),
  /** Only its name. What it holds stays on the host. */
  profile: z.string().optional(),
  /** Absent if its caller was on another host, or passed on no environment. */
  environment: EnvironmentId.optional(),
  args: z.array(z.string()),
  cwd: z.string(),
  /** If it has one, `cwd` lies in it. */
  worktree: Worktree.optional(),
  parent: SessionId.nullable(),
  subscribe: Subscription,
  grant: Grant.default(DEFAULT_GRANT),
  exits: Exits.default(DEFAULT_EXITS),
  /** For itself and all the sessions below it together. */
  maxTokens: z.number().optional(),
  maxCostUsd: z.number().optional(),
  /** The session whose place it takes. */
  supersedes: SessionId.optional(),
  /** The conversation that a person began by hand, and the plain terminal that it ran in. */
  adopts: z.object({ terminal: TerminalId, conversation: z.string() }).optional(),
  /** A conversation that was begun outside Bestir, which it carries on. */
  conversation: z.string().optional(),
  /** The sessions that must be done before it starts. */
  after: z.array(SessionId).optional(),
  /** A shell command that makes its worktree ready. */
  setup: z.string().optional(),
  /** How often its first task is started afresh after failing. */
  retries: z.number().int().optional(),
  /** The issue that its pull request closes. */
  issue: Issue.optional(),
  /** Of a reviewer: its parent's `done` that it judges, and the name that the check calls it by. */
  reviews: z.object({ report: EntryId, reviewer: z.string() }).optional(),
});
export type SessionSpec = z.infer<typeof SessionSpec>;

/** What an item must pass to be done. */
export const Gate = z.object({
  /** Its own. It also has those of the unfinished or failed item that it follows. */
  checks: z.array(z.string()).optional(),
  /** What the name in each `review:` check stands for on the session's host. */
  reviewers: z
    .array(z.object({ name: z.string(), agent: z.string(), profile: z.string().optional() }))
    .optional(),
  /** Where this item and all that follow it land. */
  land: Target.optional(),
});
export type Gate = z.infer<typeof Gate>;

export const PlanTask = z.object({
  id: SessionId,
  name: z.string(),
  prompt: z.string(),
  after: z.array(SessionId),
  issue: Issue.optional(),
  /** Its place in the plan's `kinds`. */
  kind: z.number().int(),
});
export type PlanTask = z.infer<typeof PlanTask>;

/** The tasks that one item adds to a plan. What tasks have in common stands once, so that 1,000 fit. */
export const StoredPlan = z.object({
  parallel: z.number().int(),
  /** The text that goes to every task. */
  shared: z.string(),
  /** Each spec has the plan's id in place of a task's. A number is the index of a kind with the same spec. */
  kinds: z.array(Gate.extend({ spec: SessionSpec.or(z.number().int()) })),
  /** Each comes after those that it needs. */
  tasks: z.array(PlanTask),
});
export type StoredPlan = z.infer<typeof StoredPlan>;
