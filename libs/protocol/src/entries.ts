// The entries of the `ITEMS` log, by the last token of their subjects, each with its writer and
// what it says. A message here is an item, a wake or a notice of Bestir's own.
//
// - `dispatch`: wake-router. An item was opened. The first one holds the session's agent, flags and
//   folder.
// - `report-ID`: The agent, by way of the wake-router or the spool; the runner on its behalf. How
//   the item went.
// - `abort-ID`: wake-router; the runner at a limit that only it can see. The work is to end.
// - `check-REPORT-N`: runner. How the checks stand for that `done`.
// - `verdict-REPORT`: wake-router. A stored `done` was turned down.
// - `outcome`: wake-router. The item's final result.
// - `wait-ID`, `settle-WAIT`: wake-router. A wait began, or is over. A question is a wait that its
//   answer settles.
// - `submission-REPORT`: runner. The commit that a `done` stands for, if it is to be reviewed or
//   landed.
// - `review-REPORT`: wake-router. A person's verdict on that commit.
// - `candidate-N`: runner. A commit that passed its checks. The target is moved to it next.
// - `pull-request-REPORT-STEP`: runner. A pull request holds that work, or GitHub has been asked to
//   merge it.
// - `hold-up-WAIT-N`: wake-router. Why a wait on GitHub is getting nowhere.
// - `landed-REPORT`: runner. Git has shown the work to be on the target.
// - `message-ID`: wake-router. Somebody told the session something.
// - `approval-ID`: runner. The agent asks for permission, for a plan's approval, or a question of
//   its own.
// - `decision-APPROVAL-PART`: wake-router for a person; the runner at a timeout. The answer. The
//   subject is written once, so the first stands.
// - `closing-APPROVAL`: runner. The agent took the decision, was answered in its terminal, or never
//   took it.
// - `dismiss-ID`: wake-router. A person took an entry out of the inbox.
// - `denial-ID`: wake-router. The session's grant refused it something.
// - `retry-ID`: wake-router. Dead wakes are to be tried again.
// - `attempt-N`: runner. These messages are about to be sent.
// - `receipt-N`: runner. They are in the transcript (a receipt), or never will be (a miss).
// - `answer-N`: runner. The model replied after them.
// - `drop-ID`: runner. These messages will not be sent.
// - `fault-ID`: runner. The model's service cut a turn short.
// - `unblock-REPORT`: runner. The agent has gone on since that `blocked` or fault.
// - `sweep-N`: runner. What a finished session left running has been ended.
// - `start-TERMINAL`, `stall-TERMINAL`, `exit-TERMINAL`: runner. A process began, went silent, or
//   ended.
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
export type ReceiptEntry = z.infer<typeof ReceiptEntry>;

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
export type FaultEntry = z.infer<typeof FaultEntry>;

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

/** One fact in the `ITEMS` stream. */
export const Entry = z.discriminatedUnion("type", [
  DispatchEntry,
  ReportEntry,
  AbortEntry,
  VerdictEntry,
  OutcomeEntry,
  AttemptEntry,
  ReceiptEntry,
  MissEntry,
  AnswerEntry,
  DropEntry,
  StartEntry,
  ExitEntry,
  UnblockEntry,
  StallEntry,
  RetryEntry,
  DenialEntry,
  WaitEntry,
  HoldUpEntry,
  SettleEntry,
  CheckEntry,
  SweepEntry,
  FaultEntry,
  DismissEntry,
  MessageEntry,
  ApprovalEntry,
  DecisionEntry,
  ClosingEntry,
  SubmissionEntry,
  ReviewEntry,
  CandidateEntry,
  PullRequestEntry,
  LandedEntry,
]);
export type Entry = z.infer<typeof Entry>;

export type EntryHeader = Pick<Entry, "v" | "host" | "session" | "item" | "at">;
