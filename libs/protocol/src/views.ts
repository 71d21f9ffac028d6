import * as z from "zod";
import { CheckResult } from "./checks.ts";
import { Via } from "./entries.ts";
import { EntryId, HostName, ItemId, SessionId, TerminalId } from "./ids.ts";
import { LimitName, OutcomeKind, ReportKind } from "./report.ts";
import { Grant, Subscription } from "./session-spec.ts";
import { DEFAULT_EXITS, Exits } from "./terms.ts";
import { WaitCondition } from "./waits.ts";
import { WakeKind, WakeState } from "./wake.ts";
import { Worktree } from "./worktree.ts";

export const SessionStatus = z.enum([
  "queued",
  "starting",
  "working",
  "waiting",
  "blocked",
  "idle",
  ...OutcomeKind.options,
  "unknown",
]);
export type SessionStatus = z.infer<typeof SessionStatus>;

/** A session, as `ls` gives it. */
export const SessionView = z.object({
  id: SessionId,
  name: z.string(),
  status: SessionStatus,
  parent: SessionId.nullable(),
  host: HostName,
  terminal: TerminalId.nullable(),
  pid: z.number().nullable(),
  agentSessionId: z.string().nullable(),
  cwd: z.string(),
  agent: z.string(),
  /** One line: what it concluded, what holds it up, or else what it was asked. */
  summary: z.string(),
  /** One line: the children and the waits that it has yet to hear of. */
  awaited: z.string().nullable().default(null),
  /** The branch that its worktree began on, if it has one. A long name is cut. */
  worktreeBranch: z.string().nullable().default(null),
  /** The commit that its work last landed as. */
  landed: z.string().nullable().default(null),
  /** The landing queue that it stands in. The lowest `order` in a queue goes first. */
  landing: z.object({ queue: z.string(), order: z.number() }).nullable().default(null),
  /** Whether it is the reviewer of its parent's work. */
  reviews: z.boolean().default(false),
  /** The sessions that it comes after. A listing gives only the first few. */
  after: z.array(SessionId).default([]),
  createdAt: z.number(),
  /** When it was last given something, or said something. */
  lastActivityAt: z.number().default(0),
  /** Wakes that could not be delivered to it, which need a person. */
  deadWakes: z.number(),
});
export type SessionView = z.infer<typeof SessionView>;

export const OutcomeView = z.object({
  kind: OutcomeKind,
  text: z.string(),
  exitCode: z.number().nullable(),
  /** Of a `done`: what bears it out, or that nothing does. */
  evidence: z.string().nullable().default(null),
  /** The limit that ended it, if one did. */
  limit: LimitName.nullable().default(null),
  at: z.number(),
});
export type OutcomeView = z.infer<typeof OutcomeView>;

/** An item, with its texts cut to excerpts. */
export const ItemView = z.object({
  id: ItemId,
  from: SessionId.nullable(),
  prompt: z.string().nullable(),
  delivery: WakeState,
  report: z.object({ kind: ReportKind, text: z.string() }).nullable(),
  outcome: OutcomeView.nullable(),
  /** As they were last found. One that has not been run is `unknown`. */
  checks: z.array(CheckResult).default([]),
});
export type ItemView = z.infer<typeof ItemView>;

export const WaitView = z.object({
  id: EntryId,
  on: WaitCondition,
  description: z.string(),
  deadline: z.number(),
});
export type WaitView = z.infer<typeof WaitView>;

/** One thing that was said to a session or asked by it, whole. */
export const MessageView = z.object({
  id: EntryId,
  kind: z.enum(["item", "message", "question", "approval"]),
  /** The session that said it, or null for a person. */
  from: SessionId.nullable(),
  text: z.string(),
  /** A person's answer, how an approval was decided, or an item's outcome or last report. */
  answer: z.string().nullable(),
  at: z.number(),
});
export type MessageView = z.infer<typeof MessageView>;

/** A session, as `show` and `wait` give it. */
export const SessionDetail = SessionView.extend({
  args: z.array(z.string()),
  subscribe: Subscription,
  /** The latest item's, with its whole text. */
  outcome: OutcomeView.nullable(),
  /** The children that it has yet to hear from. */
  waitingOn: z.array(z.object({ id: SessionId, name: z.string() })),
  /** Those that are armed. */
  waits: z.array(WaitView),
  grant: Grant,
  exits: Exits.default(DEFAULT_EXITS),
  /** When its hard lifetime ends, if its host does not sleep. Null once it has ended. */
  deadline: z.number().nullable().default(null),
  maxTokens: z.number().nullable().default(null),
  maxCostUsd: z.number().nullable().default(null),
  worktree: Worktree.nullable().default(null),
  /** What went wrong in the making of its worktree, and did not stop it. */
  warning: z.string().nullable().default(null),
  /** The latest item's, with their whole output. */
  checks: z.array(CheckResult).default([]),
  supersedes: SessionId.nullable().default(null),
  supersededBy: SessionId.nullable().default(null),
  /** The branch that it lands on. */
  land: z.string().nullable().default(null),
  /** The latest that Bestir has opened for it. */
  pullRequest: z.object({ number: z.int(), url: z.string() }).nullable().default(null),
  /** True while it has a process, or one that it started may still be running. */
  hasProcesses: z.boolean().default(false),
  /** The most recent ones, oldest first. */
  items: z.array(ItemView),
  /** What the ID stood for, if that was no session but something said to this one or asked by it. */
  message: MessageView.optional(),
});
export type SessionDetail = z.infer<typeof SessionDetail>;

export const WakeView = z.object({
  id: EntryId,
  session: SessionId,
  source: EntryId,
  kind: WakeKind,
  state: WakeState,
  via: Via.nullable(),
  sessionName: z.string(),
  about: z.object({ id: SessionId, name: z.string() }),
  /** Why it was suppressed or is dead. */
  reason: z.string().nullable(),
  at: z.number(),
});
export type WakeView = z.infer<typeof WakeView>;

/** What `why` gives. */
export const Explanation = z.object({
  session: SessionId,
  name: z.string(),
  status: SessionStatus,
  /** The wake that was asked about, or that tells of the session's latest news. */
  wake: WakeView.nullable(),
  trail: z.array(z.object({ at: z.number(), step: z.string(), detail: z.string() })),
  /** Where things stand. */
  conclusion: z.string(),
  /** What a person can do, if anything is needed. */
  remedy: z.string().nullable(),
});
export type Explanation = z.infer<typeof Explanation>;

/** What an agent that Bestir does not host is handed. It gets the same until it acknowledges it. */
export const Handout = z.object({
  session: SessionId,
  /** The number to acknowledge. Null if there is nothing to hand over. */
  delivery: z.number().nullable(),
  /** All of it, as a hosted agent would read it. */
  text: z.string().nullable(),
  /** `position` counts the session's items from 0. */
  item: z.object({ id: ItemId, position: z.number() }).nullable(),
  wakes: z.array(WakeView),
  /** True once the session's latest item has an outcome. */
  ended: z.boolean(),
});
export type Handout = z.infer<typeof Handout>;

/** A stored message that could not be used. It stays in its stream, where it can be inspected. */
export const SetAside = z.object({
  stream: z.string(),
  seq: z.number(),
  subject: z.string(),
  reason: z.string(),
});
export type SetAside = z.infer<typeof SetAside>;
