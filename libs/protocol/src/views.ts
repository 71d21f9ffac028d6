import { z } from "zod";
import { OutcomeKind, ReportKind, Subscription, Via } from "./entries.ts";
import { EntryId, HostName, ItemId, SessionId, TerminalId } from "./ids.ts";
import { WakeKind, WakeState } from "./wake.ts";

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
  createdAt: z.number(),
});
export type SessionView = z.infer<typeof SessionView>;

export const OutcomeView = z.object({
  kind: OutcomeKind,
  text: z.string(),
  exitCode: z.number().nullable(),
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
});
export type ItemView = z.infer<typeof ItemView>;

/** A session, as `show` and `wait` give it. */
export const SessionDetail = SessionView.extend({
  args: z.array(z.string()),
  subscribe: Subscription,
  /** The latest item's, with its whole text. */
  outcome: OutcomeView.nullable(),
  /** The children that it has yet to hear from. */
  waitingOn: z.array(z.object({ id: SessionId, name: z.string() })),
  /** The most recent ones, oldest first. */
  items: z.array(ItemView),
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

/** A stored message that could not be used. It stays in its stream, where it can be inspected. */
export const SetAside = z.object({
  stream: z.string(),
  seq: z.number(),
  subject: z.string(),
  reason: z.string(),
});
export type SetAside = z.infer<typeof SetAside>;
