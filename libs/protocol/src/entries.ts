// The entries of the `ITEMS` log. `KINDS`, at the end, has each one's subject and writer. A message
// here is an item, a wake or a notice of Bestir's own.
//
// The runner's entries about a session as a whole are filed under its first item. No runner
// delivers to a `pull` session, so the wake-router writes its attempts, receipts and answers.
import * as z from "zod";
import { ApprovalEntry, ClosingEntry, DecisionEntry } from "./approvals.ts";
import { CheckResult } from "./checks.ts";
import { entry } from "./format.ts";
import { EntryId, SessionId, TerminalId } from "./ids.ts";
import {
  CandidateEntry,
  LandedEntry,
  PullRequestEntry,
  ReviewEntry,
  SubmissionEntry,
} from "./landing.ts";
import { LimitName, OutcomeKind, ReportEntry } from "./report.ts";
import { Gate, SessionSpec, StoredPlan } from "./session-spec.ts";
import { WaitCondition } from "./waits.ts";

export const Via = z.enum(["warm", "cold"]);
export type Via = z.infer<typeof Via>;

/** Opens an item. The first one of a session carries its spec. */
export const DispatchEntry = entry("dispatch", {
  /** Null when a person will do the talking. */
  prompt: z.string().nullable(),
  /** The session that sent it, or null for a person. */
  from: SessionId.nullable(),
  spec: SessionSpec.optional(),
  ...Gate.shape,
  plan: StoredPlan.optional(),
  /** It only lands the work that is there. The agent hears nothing unless that fails. */
  landsOnly: z.boolean().optional(),
  /** It tries the failed item before it again, with a new conversation and a fresh worktree. */
  afresh: z.object({ try: z.number().int(), lastEnding: z.string() }).optional(),
  /** Goes in at once, ahead of any queue, and cuts short the turn that is under way. */
  force: z.boolean().optional(),
  /** Dead wakes that get their tries back, to go in with it. */
  retry: z.array(EntryId).optional(),
});
export type DispatchEntry = z.infer<typeof DispatchEntry>;

/** Ends the session's unfinished work and its process. */
export const AbortEntry = entry("abort", {
  id: EntryId,
  from: SessionId.nullable(),
  force: z.boolean(),
  /** Made by `halt stop`. */
  halt: z.boolean().optional(),
  /** Made because the session reached a limit, so that its work has failed. */
  reached: z.object({ limit: LimitName, text: z.string() }).optional(),
  /** Made because this session has taken its place, so that its work is superseded. */
  successor: SessionId.optional(),
});
export type AbortEntry = z.infer<typeof AbortEntry>;

/** Turns down a stored `done`, which leaves its item open. */
export const VerdictEntry = entry("verdict", {
  report: EntryId,
  result: z.literal("fail"),
  reason: z.string(),
});
export type VerdictEntry = z.infer<typeof VerdictEntry>;

/** How an item's checks stand for one `done`. A later round is stored only if it differs. */
export const CheckEntry = entry("check", {
  report: EntryId,
  round: z.number().int().positive(),
  results: z.array(CheckResult),
});
export type CheckEntry = z.infer<typeof CheckEntry>;

/** The item's final result. */
export const OutcomeEntry = entry("outcome", {
  kind: OutcomeKind,
  text: z.string(),
  /** The report, abort or later item that decided it. */
  cause: EntryId,
  /** Of a `done`: what bears it out, or that nothing does. */
  evidence: z.string().optional(),
  limit: LimitName.optional(),
  exitCode: z.number().int().optional(),
});
export type OutcomeEntry = z.infer<typeof OutcomeEntry>;

const AttemptNumber = z.number().int().positive();

/** Written before anything is sent, so that whoever comes after a crash knows to look first. */
export const AttemptEntry = entry("attempt", {
  attempt: AttemptNumber,
  via: Via,
  epoch: z.number().int(),
  /** The terminal that a cold attempt starts, or that a warm one is posted to. */
  terminal: TerminalId,
  conversation: z.string().nullable(),
  /** The ids of the item, the wakes or the nudge that travel together as one turn. */
  messages: z.array(EntryId).min(1),
  /** Whether it was sent to an agent at work, which may be writing a step that knows nothing of it. */
  inTurn: z.boolean().optional(),
  /** What went wrong in the making of its worktree, and did not stop the launch. */
  warning: z.string().optional(),
  /** The commit that the session's worktree now starts from, if that has changed. */
  base: z.string().optional(),
});
export type AttemptEntry = z.infer<typeof AttemptEntry>;

/** The attempt's messages stand in the agent's own record. */
export const ReceiptEntry = entry("receipt", {
  attempt: AttemptNumber,
  conversation: z.string().nullable(),
});

/** The attempt's messages are not in the agent's record and can no longer get there. */
export const MissEntry = entry("miss", {
  attempt: AttemptNumber,
  /** False when the runner stopped before it sent anything, or the machine was short of something. */
  counts: z.boolean(),
  reason: z.string(),
});
export type MissEntry = z.infer<typeof MissEntry>;

/** The agent's record shows a reply after the attempt's messages. */
export const AnswerEntry = entry("answer", { attempt: AttemptNumber });

/** Ends the delivery of messages that will never be sent again. */
export const DropEntry = entry("drop", {
  id: EntryId,
  messages: z.array(EntryId).min(1),
  state: z.enum(["suppressed", "dead"]),
  reason: z.string(),
});
export type DropEntry = z.infer<typeof DropEntry>;

export const StartEntry = entry("start", { terminal: TerminalId, pid: z.number().int() });

export const ExitEntry = entry("exit", {
  terminal: TerminalId,
  /** Both are null when nobody saw the process end, or when it never began. */
  code: z.number().int().nullable(),
  signal: z.number().int().nullable(),
  conversation: z.string().nullable(),
  midTurn: z.boolean(),
  /** When its last turn had ended, so that parking does not restart the idle limit. */
  restingSince: z.number().optional(),
});
export type ExitEntry = z.infer<typeof ExitEntry>;

/** Whatever the session's processes had left running, up to this attempt, has been ended. */
export const SweepEntry = entry("sweep", { attempt: AttemptNumber });
export type SweepEntry = z.infer<typeof SweepEntry>;

/** The model's service cut a turn short. The session is left alone until `resumeAt`. */
export const FaultEntry = entry("fault", {
  id: EntryId,
  kind: z.enum(["usage-limit", "outage"]),
  /** On the clock of the session's host. */
  resumeAt: z.number(),
  text: z.string(),
});

/** The agent has gone on since this `blocked` or fault, with nothing sent to it. */
export const UnblockEntry = entry("unblock", { report: EntryId });

/** The process in this terminal was silent for too long, and is to be replaced. */
export const StallEntry = entry("stall", { terminal: TerminalId });

/** Gives dead wakes their tries back. */
export const RetryEntry = entry("retry", { id: EntryId, messages: z.array(EntryId).min(1) });

/** The session's grant refused it something, which its parent is to know. */
export const DenialEntry = entry("denial", { id: EntryId, reason: z.string() });
export type DenialEntry = z.infer<typeof DenialEntry>;

/** Arms a wait. It lasts until it is settled, or the session ends. */
export const WaitEntry = entry("wait", {
  id: EntryId,
  on: WaitCondition,
  deadline: z.number(),
  /** Commits whose verdicts are out of date. Just after a push, GitHub may still speak of one. */
  staleCommits: z.array(z.string()).optional(),
});
export type WaitEntry = z.infer<typeof WaitEntry>;

/** Why a wait on GitHub is getting nowhere, such as a branch with no pull request. The latest counts. */
export const HoldUpEntry = entry("hold-up", {
  wait: EntryId,
  number: z.number().int().positive(),
  /** Null once it has passed. */
  cause: z.object({ key: z.string(), text: z.string() }).nullable(),
  needsPerson: z.boolean(),
});
export type HoldUpEntry = z.infer<typeof HoldUpEntry>;

/** A wait is over. A question is a wait that its answer settles. */
export const SettleEntry = entry("settle", {
  wait: EntryId,
  result: z.enum(["met", "expired"]),
  /** What happened, in Bestir's own words. */
  headline: z.string(),
  /** Words from outside, such as the names of checks. */
  text: z.string(),
  /** Names a piece of news that the session is told only once, however often it waits. */
  news: z.string().optional(),
  /** The request that answered a question, by which a repeat of it is known. */
  request: EntryId.optional(),
});
export type SettleEntry = z.infer<typeof SettleEntry>;

/** Words for the session that open no item and supersede none. They reach it as a wake. */
export const MessageEntry = entry("message", {
  id: EntryId,
  text: z.string(),
  /** Null for a person. */
  from: z.object({ id: SessionId, name: z.string() }).nullable(),
});
export type MessageEntry = z.infer<typeof MessageEntry>;

/** A person has seen the entry of the inbox that has this id, and needs to see it no more. */
export const DismissEntry = entry("dismiss", { id: EntryId });

interface Kind<Schema> {
  readonly schema: Schema;
  /** What opens work, decides it or spans hosts is the wake-router's, at the centre. The rest is a runner's. */
  readonly writer: "centre" | "host";
  /** The last token of its subject is its type and the values of these fields, joined by dashes. */
  readonly key: readonly string[];
}

function kind<Schema extends z.ZodObject>(
  schema: Schema,
  writer: Kind<Schema>["writer"],
  ...key: (keyof Schema["shape"] & string)[]
): Kind<Schema> {
  return { schema, writer, key };
}

const KINDS = [
  kind(DispatchEntry, "centre"),
  // By the agent, through the wake-router or the spool, or by the runner on its behalf.
  kind(ReportEntry, "host", "id"),
  kind(AbortEntry, "centre", "id"),
  kind(VerdictEntry, "centre", "report"),
  kind(OutcomeEntry, "centre"),
  kind(AttemptEntry, "host", "attempt"),
  kind(ReceiptEntry, "host", "attempt"),
  kind(MissEntry, "host", "attempt"),
  kind(AnswerEntry, "host", "attempt"),
  kind(DropEntry, "host", "id"),
  kind(StartEntry, "host", "terminal"),
  kind(ExitEntry, "host", "terminal"),
  kind(UnblockEntry, "host", "report"),
  kind(StallEntry, "host", "terminal"),
  kind(RetryEntry, "centre", "id"),
  kind(DenialEntry, "centre", "id"),
  kind(WaitEntry, "centre", "id"),
  kind(HoldUpEntry, "centre", "wait", "number"),
  kind(SettleEntry, "centre", "wait"),
  kind(CheckEntry, "host", "report", "round"),
  kind(SweepEntry, "host", "attempt"),
  kind(FaultEntry, "host", "id"),
  kind(DismissEntry, "centre", "id"),
  kind(MessageEntry, "centre", "id"),
  kind(ApprovalEntry, "host", "id"),
  // By the runner at a timeout, or by the wake-router for a person.
  kind(DecisionEntry, "host", "approval", "part"),
  kind(ClosingEntry, "host", "approval"),
  kind(SubmissionEntry, "host", "report"),
  kind(ReviewEntry, "centre", "report"),
  kind(CandidateEntry, "host", "number"),
  kind(PullRequestEntry, "host", "report", "step"),
  kind(LandedEntry, "host", "report"),
];
type EntrySchema = (typeof KINDS)[number]["schema"];

/** One fact in the `ITEMS` stream. */
export const Entry = z.discriminatedUnion(
  "type",
  KINDS.map(({ schema }) => schema) as [EntrySchema, ...EntrySchema[]],
);
export type Entry = z.infer<typeof Entry>;

export type EntryHeader = Pick<Entry, "v" | "host" | "session" | "item" | "at">;

const KIND_OF = Object.fromEntries(
  KINDS.map((one) => [one.schema.shape.type.value, one]),
) as Record<Entry["type"], Kind<EntrySchema>>;

/** Every subject is written once. A miss and a receipt must exclude each other, so they share one. */
export function entrySubject(entry: Entry): string {
  const values = KIND_OF[entry.type].key.map((field) => Reflect.get(entry, field));
  const token = [entry.type === "miss" ? "receipt" : entry.type, ...values].join("-");
  return `item.${entry.host}.${entry.session}.${entry.item}.${token}`;
}

export function isHostsToWrite(entry: Entry): boolean {
  // Only its host can see that a session has been idle, blocked or nudged to its limit.
  const atLimit = entry.type === "abort" && entry.reached !== undefined;
  return KIND_OF[entry.type].writer === "host" || atLimit;
}
