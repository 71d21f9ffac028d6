// Starting and steering sessions, and what a session does for itself.

import * as z from "zod";
import { Checks } from "../checks.ts";
import { AddedVariables } from "../environment.ts";
import { caller, launch, Name, Nothing, Prompt, Reference } from "../fields.ts";
import { EntryId, HostName, ItemId, Labels, SessionId } from "../ids.ts";
import { MessageText, Question, QuestionView } from "../inbox.ts";
import { DEPENDENCIES_MAX, work } from "../landing.ts";
import { encodedSize, REPORT_SIZE_MAX_BYTES } from "../limits.ts";
import { OutcomeKind, ReportEntry, ReportKind } from "../report.ts";
import { tooLarge } from "../requests.ts";
import { Grant, SessionSpec, Subscription } from "../session-spec.ts";
import { Terms } from "../terms.ts";
import { Handout, SessionDetail, WaitView } from "../views.ts";
import { WaitRequest, WaitTimeout } from "../waits.ts";
import { WorktreeRequest } from "../worktree.ts";
import { type Declaration, Key } from "./declaration.ts";

export const IfBusy = z.enum(["queue", "force", "reject"]);
export type IfBusy = z.infer<typeof IfBusy>;

export const Dispatched = z.object({
  id: SessionId,
  item: ItemId,
  name: z.string(),
  /** True if a halt keeps it from going in for now. */
  held: z.boolean(),
  /** Of a session that has a worktree. */
  branch: z.string().optional(),
  /** True if its key was used by a session that has since been pruned. Nothing was started. */
  pruned: z.boolean().optional(),
  /** True if the session or item was there already, as when a key is used again. */
  repeated: z.boolean().optional(),
  /** Of a follow-up to work that has landed: the branch that its worktree starts from anew. */
  freshBase: z.string().optional(),
  /** Of a follow-up to finished work: the checks that the work had, and this does not. */
  droppedChecks: z.array(z.string()).optional(),
});

/** What `run` takes. */
export const run = {
  prompt: Prompt.nullable().describe("The task, or for exec the shell command."),
  name: Name.optional().describe("A short name to call it by."),
  agent: launch.agent.optional().describe("An agent, exec for a shell command, or a profile."),
  args: launch.args.optional().describe("Arguments for the agent's own command."),
  cwd: launch.cwd.optional().describe("Where it works. Default: the current folder."),
  env: AddedVariables.optional().describe("Variables to add. Only on this host."),
  worktree: WorktreeRequest.optional().describe(
    '{} gives it a git worktree and branch of its own; {"base": REF} starts that from REF.',
  ),
  after: z
    .array(Reference)
    .max(DEPENDENCIES_MAX)
    .optional()
    .describe("Sessions that must be done first. It starts with their work and their reports."),
  ...work,
  host: HostName.optional().describe("The machine that runs it. Default: this one."),
  labels: Labels.optional().describe("In place of host: the freest machine with all these labels."),
  ...Terms.shape,
  parent: Reference.optional().describe("The session that its result wakes."),
  subscribe: Subscription.optional().describe(
    "With everything, its progress wakes the parent too.",
  ),
  grant: Grant.partial()
    .optional()
    .describe("Limits on what it may dispatch in turn. A depth of 0 forbids it."),
  supersedes: Reference.optional().describe(
    "A session whose place it takes. That one ends unheard.",
  ),
  conversation: z
    .string()
    .regex(
      /^\w[\w-]{0,99}$/,
      "That is no conversation's id. Give the one that the agent resumes by.",
    )
    .optional()
    .describe("The agent's own id of a conversation to carry on. Only for a person."),
  key: Key,
};

export const sessions = {
  dispatch: {
    description: "Start a session",
    request: z.object({
      ...launch,
      caller,
      id: SessionId,
      item: ItemId,
      host: HostName,
      name: Name.nullable(),
      parent: Reference.nullable(),
      subscribe: Subscription,
      prompt: run.prompt,
      grant: run.grant,
      ...Terms.shape,
      worktree: run.worktree,
      after: run.after,
      ...work,
      supersedes: run.supersedes,
      adopts: SessionSpec.shape.adopts,
      conversation: run.conversation,
      labels: run.labels,
      /** The hosts that a person may use. The wake-router sets it for one on a joined host. */
      among: z.array(HostName).optional(),
    }),
    reply: Dispatched,
    effect: "runs",
    callers: "anyone",
    joinedHosts: { sessions: ["parent", "supersedes", "after"], inCode: true },
    method: { name: "run", input: z.object(run) },
    routes: { run: "POST /api/sessions" },
    tool: {
      name: "dispatch",
      description:
        "Start a child: a coding agent, or a shell command. Returns at once. Its result comes to you once, as a wake. It has none of your context, so give it a complete task.",
    },
  },

  adopt: {
    description: "Make a session of the agent that a person started in a plain terminal",
    answeredBy: "client",
    request: z
      .object(run)
      .pick({ prompt: true, name: true, parent: true, subscribe: true, grant: true, key: true })
      .partial()
      .extend({ ...Terms.shape, terminal: z.string() }),
    reply: Dispatched,
    effect: "runs",
    method: { name: "adopt", args: ["terminal"] },
    routes: { adopt: "POST /api/terminals/:host/:id/adopt" },
  },

  send: {
    description: "Give a session a follow-up",
    request: z.object({
      caller,
      to: Reference,
      item: ItemId,
      text: Prompt,
      ifBusy: IfBusy,
      checks: Checks.optional(),
      keepChecks: z.boolean().optional(),
    }),
    reply: Dispatched,
    effect: "runs",
    callers: "anyone",
    joinedHosts: { sessions: ["to"] },
    method: {
      name: "send",
      args: ["target", "text", "ifBusy"],
      input: z.object({
        target: Reference,
        text: Prompt,
        ifBusy: IfBusy.optional().describe(
          "Wait for its turn to end (default), cut in, or give up.",
        ),
        checks: Checks.optional(),
        keepChecks: z.boolean().optional().describe("Hold finished work to its checks again."),
        key: Key,
      }),
    },
    routes: { send: "POST /api/sessions/:id/send" },
    tool: {
      name: "send",
      description:
        "Give a session below you more work, or an answer. A finished one is reopened, with its conversation. The result comes as a wake to its parent.",
    },
  },

  tell: {
    description: "Give a session words that open no item and supersede none",
    request: z.object({ caller, id: EntryId, target: Reference, text: MessageText }),
    reply: z.object({
      id: SessionId,
      name: z.string(),
      /** The wake that carries them, by which `why` follows their delivery. */
      wake: EntryId,
      /** True if a halt keeps them from going in for now. */
      held: z.boolean(),
    }),
    effect: "runs",
    keyed: true,
    callers: "anyone",
    joinedHosts: { sessions: ["target"] },
    method: { name: "tell", args: ["target", "text"] },
    routes: { tell: "POST /api/sessions/:id/tell" },
    tool: {
      name: "tell",
      description:
        "Tell a session below you, or a sibling, something that bears on the work it has. It hears at its next step, and its task stands. Nothing comes back.",
    },
  },

  abort: {
    description: "End a session's work and its processes",
    request: z.object({
      caller,
      id: EntryId,
      target: Reference,
      cascade: z.boolean(),
      force: z.boolean(),
    }),
    reply: z.object({ sessions: z.array(SessionId) }),
    effect: "changes",
    callers: "supervisor",
    joinedHosts: { sessions: ["target"] },
    method: {
      name: "abort",
      args: ["target"],
      input: z.object({
        target: Reference,
        cascade: z.boolean().optional(),
        force: z.boolean().optional(),
      }),
      output: z.array(SessionDetail),
      extras: ["signal"],
    },
    routes: { abort: "POST /api/sessions/:id/abort" },
  },

  retry: {
    description: "Send a dead wake again, or all those of a session",
    request: z.object({ caller, id: EntryId, target: Reference }),
    reply: z.object({ session: SessionId, wakes: z.array(EntryId) }),
    effect: "changes",
    callers: "supervisor",
    joinedHosts: { sessions: ["target"] },
    method: { name: "retry", args: ["target"] },
    routes: {
      retrySession: "POST /api/sessions/:id/retry",
      retryWake: "POST /api/wakes/:id/retry",
    },
  },

  report: {
    description: "Report, as the session, on the item that it was last given",
    request: ReportEntry.refine(
      (report) => encodedSize(report.text) <= REPORT_SIZE_MAX_BYTES,
      tooLarge("report", REPORT_SIZE_MAX_BYTES),
    ),
    reply: z.object({ outcome: OutcomeKind.nullable(), checking: z.boolean().optional() }),
    effect: "changes",
    callers: "session",
    refusal: "Only a session can report. To end one from outside, use `bestir abort ID`.",
    joinedHosts: { ownSession: "session" },
    method: {
      name: "report",
      args: ["kind", "text"],
      input: z.object({
        kind: ReportKind,
        text: z.string().default(""),
        detach: z.boolean().optional().describe("Be done, and leave your children to run unheard."),
      }),
      output: z.object({
        id: EntryId,
        item: ItemId,
        kind: ReportKind,
        /** True if it waits on this host's disk for the bus. It is as safe there as on the bus. */
        spooled: z.boolean(),
        /** Null if the report is not final, or has not been decided yet. */
        outcome: OutcomeKind.nullable(),
        /** True for a `done` that its checks will decide. One that fails comes back as a wake. */
        checking: z.boolean().optional(),
      }),
    },
    routes: { report: "POST /api/sessions/:id/report" },
    tool: {
      name: "report",
      description:
        "Say how your own task went. Whoever gave it sees only this text. done is refused until you have heard from every child. blocked asks for an answer, and pending tells of progress.",
    },
  },

  await: {
    description: "Arm a wait that will wake the session",
    request: z.object({ session: SessionId, id: EntryId, on: WaitRequest, timeoutMs: WaitTimeout }),
    reply: WaitView,
    effect: "changes",
    keyed: true,
    callers: "session",
    refusal: "Only a session can await. To block until one ends, use `bestir wait ID`.",
    joinedHosts: { ownSession: "session", inCode: true },
    method: {
      name: "await",
      args: ["on", "timeoutMs"],
      input: z.object({ on: WaitRequest, timeoutMs: WaitTimeout.optional(), key: Key }),
    },
    routes: { await: "POST /api/sessions/:id/await" },
    tool: {
      name: "await",
      description:
        "Arm a wait, and return at once. A wake comes when it is over. Children need none: they wake you anyway.",
    },
  },

  ask: {
    description: "Put a question to a person, as the session. The answer will wake it",
    request: z.object({
      session: SessionId,
      id: EntryId,
      question: Question,
      timeoutMs: WaitTimeout,
    }),
    reply: QuestionView,
    effect: "changes",
    keyed: true,
    callers: "session",
    refusal: "Only a session can ask. `bestir inbox` lists the questions for you.",
    joinedHosts: { ownSession: "session" },
    method: {
      name: "ask",
      args: ["text"],
      input: z.object({
        text: Question.shape.text,
        choices: Question.shape.choices.optional().describe("Leave out if any answer will do."),
        timeoutMs: WaitTimeout.unwrap().optional(),
        key: Key,
      }),
    },
    routes: { ask: "POST /api/sessions/:id/ask" },
    tool: {
      name: "ask",
      description:
        "Put a question to a person, in Bestir's inbox, and return at once. The answer comes as a wake. It is for when nobody is reading this conversation.",
    },
  },

  next: {
    description: "A pull session's next turn. It repeats until it is acknowledged",
    request: z.object({ caller, target: Reference }),
    reply: Handout,
    effect: "changes",
    callers: "anyone",
    joinedHosts: { sessions: ["target"] },
    method: {
      name: "next",
      args: ["target", "waitMs"],
      input: z.object({ target: Reference, waitMs: z.number().optional() }),
      extras: ["signal"],
    },
    routes: { next: "POST /api/sessions/:id/next" },
    tool: {
      name: "next",
      description:
        "Wait for your next news: children's results, waits that are over, answers and tasks. Each delivery comes again until you acknowledge it, so a call that fails loses nothing. Not for a session that Bestir hosts, which is woken by itself.",
    },
  },

  ack: {
    description: "Say that a pull session has its turn",
    request: z.object({ caller, target: Reference, delivery: z.int() }),
    reply: Nothing,
    effect: "changes",
    callers: "anyone",
    joinedHosts: { sessions: ["target"] },
    method: {
      name: "acknowledge",
      args: ["target", "delivery"],
      input: z.object({ target: Reference, delivery: z.int() }),
    },
    routes: { acknowledge: "POST /api/sessions/:id/ack" },
  },
} as const satisfies Record<string, Declaration>;
