// Looking after the fleet as a whole: its inbox, halt, schedules, hosts and stored data.
import * as z from "zod";
import { Count, caller, Nothing } from "../fields.ts";
import { GitHubHint } from "../github.ts";
import { HaltMode } from "../halt.ts";
import { HostView, KeyId, NewHostName } from "../hosts.ts";
import { EntryId, HostList, HostName, Labels, SessionId } from "../ids.ts";
import { AnswerText, InboxEntry, QuestionView, ReasonText } from "../inbox.ts";
import { Progress } from "../progress.ts";
import { ScheduleName, ScheduleRequest, ScheduleRow, ScheduleView } from "../schedule.ts";
import { SetAside } from "../views.ts";
import type { Declaration } from "./declaration.ts";
import { run } from "./sessions.ts";

/** An entry's id or a unique prefix of it, or else the session that it is about. */
const InboxTarget = z.string().min(1, "The ID is empty. `bestir inbox` lists what needs you.");

/** A schedule's runs belong to no tree, and so would escape every limit on a session. */
const changesSchedule = {
  callers: "person",
  refusal: "Only a person may add or remove a schedule. Ask the user to run this.",
  joinedHosts: "if-granted-all-hosts",
} as const;

const changesHost = {
  effect: "changes",
  callers: "person",
  refusal: "Only a person may add, change or remove a host. Ask the user to run this.",
  joinedHosts: "never",
} as const;
const HostTerms = z.object({
  caller,
  name: NewHostName,
  labels: Labels.optional(),
  /** The other hosts on which it and its sessions may act, or `all`. */
  allow: HostList.optional(),
});

const names = z.array(z.string());
const build = { version: z.string(), commit: z.string().nullable() };

export const fleet = {
  inbox: {
    description: "All that needs a person, most urgent first",
    request: z.object({ after: z.string() }),
    reply: z.object({ rows: z.array(InboxEntry), next: z.string().nullable() }),
    pagedBy: "after",
    effect: "reads",
    callers: "anyone",
    joinedHosts: { rows: { session: "session.id" } },
    method: { name: "inbox", input: Nothing },
    routes: { inbox: "GET /api/inbox" },
  },

  answer: {
    description: "Answer a question, a review or an agent's request for permission",
    request: z.object({
      caller,
      id: EntryId,
      target: InboxTarget,
      text: AnswerText.describe("For a permission: allow, allow-session or deny."),
      reason: ReasonText.optional().describe("With deny: what the agent is told."),
    }),
    // It waits a moment to see the agent take a decision.
    timeoutMs: 15_000,
    reply: QuestionView,
    effect: "changes",
    callers: "person",
    refusal: "Only a person can answer a question. To tell a child something, use `bestir tell`.",
    joinedHosts: { inCode: true },
    method: { name: "answer", args: ["target", "text"] },
    routes: { answer: "POST /api/questions/:id/answer" },
  },

  dismiss: {
    description: "Take a failure, a block or a dead wake out of the inbox",
    request: z.object({ caller, target: InboxTarget }),
    reply: z.object({ dismissed: z.array(EntryId) }),
    effect: "changes",
    callers: "person",
    refusal: "Only a person can dismiss what is in the inbox. Leave it for the user.",
    joinedHosts: { inCode: true },
    method: { name: "dismiss", args: ["target"] },
    routes: { dismiss: "POST /api/inbox/:id/dismiss" },
  },

  halt: {
    description: "Read the fleet's halt. With a mode, which only a person may give, set it first",
    request: z.object({ caller, mode: HaltMode.nullable().default(null) }),
    reply: z.object({ mode: HaltMode, aborted: z.array(SessionId) }),
    effect: "changes",
    callers: "anyone",
    joinedHosts: { inCode: true },
    method: { name: "halt", args: ["mode"] },
    routes: { readHalt: "GET /api/halt", halt: "POST /api/halt" },
  },

  "schedule-list": {
    description: "The schedules, with their next ticks and last runs",
    request: Nothing,
    reply: z.array(ScheduleRow),
    effect: "reads",
    callers: "anyone",
    joinedHosts: "if-granted-all-hosts",
    method: { name: "schedules.list" },
    routes: { listSchedules: "GET /api/schedules" },
  },

  "schedule-add": {
    ...changesSchedule,
    description: "Start a fresh session at every tick",
    request: z.object({ caller, id: EntryId, name: ScheduleName, plan: ScheduleRequest }),
    reply: ScheduleView,
    effect: "runs",
    method: {
      name: "schedules.add",
      input: z
        .object(run)
        .omit({
          conversation: true,
          labels: true,
          parent: true,
          subscribe: true,
          grant: true,
          supersedes: true,
          after: true,
        })
        .extend({
          name: ScheduleName,
          prompt: ScheduleRequest.shape.prompt
            .optional()
            .describe("It may be left out with issues."),
          issues: ScheduleRequest.shape.issues,
          when: z.union(
            [
              z.strictObject({ everyMs: z.number() }),
              z.strictObject({ cron: z.string(), timezone: z.string().optional() }),
            ],
            'Say when it ticks, like {"everyMs": 60000} or {"cron": "0 9 * * 1-5"}.',
          ),
        }),
    },
    routes: { addSchedule: "POST /api/schedules" },
  },

  "schedule-remove": {
    ...changesSchedule,
    description: "Remove a schedule. A run that has started goes on",
    request: z.object({ caller, id: EntryId, name: ScheduleName }),
    reply: z.object({ name: z.string() }),
    effect: "changes",
    method: { name: "schedules.remove", args: ["name"] },
    routes: { removeSchedule: "DELETE /api/schedules/:name" },
  },

  "host-list": {
    description: "The fleet's hosts",
    request: Nothing,
    reply: z.array(HostView),
    effect: "reads",
    callers: "anyone",
    joinedHosts: { rows: { host: "name" } },
    method: { name: "hosts.list" },
    routes: { listHosts: "GET /api/hosts" },
  },

  "host-set": {
    ...changesHost,
    description: "Change a host's labels or grant, or drain it",
    request: HostTerms.extend({ draining: z.boolean().optional() }),
    reply: HostView,
    method: { name: "hosts.set", args: ["name"] },
    routes: { setHost: "POST /api/hosts/:name" },
  },

  // The next two have no routes: the server's configuration must change too, which takes the command.
  "host-add": {
    ...changesHost,
    description: "Keep a name for the machine that comes with this key",
    request: HostTerms.extend({ key: KeyId }),
    reply: HostView,
  },

  "host-remove": {
    ...changesHost,
    description: "Refuse all that a host asks from now on. With force, abort its sessions",
    request: z.object({ caller, name: NewHostName, id: EntryId, force: z.boolean() }),
    reply: z.object({ name: HostName, confined: z.boolean(), aborted: z.array(SessionId) }),
  },

  prune: {
    description: "Remove the closed trees that have been still for long enough",
    request: z.object({
      caller,
      olderThanMs: z
        .number()
        .nonnegative()
        .nullable()
        .default(null)
        .describe("Default: the retention setting."),
      dryRun: z.boolean().default(false),
    }),
    reply: z.object({ trees: Count, sessions: Count, olderThanMs: z.number() }),
    // Each session takes several synced writes to remove.
    timeoutMs: 10 * 60_000,
    effect: "changes",
    callers: "person",
    joinedHosts: "if-granted-all-hosts",
    method: { name: "prune" },
    routes: { prune: "POST /api/prune" },
  },

  clean: {
    description: "Remove this host's worktrees that are finished, clean, and merged or pushed",
    answeredBy: "client",
    request: z
      .object({
        target: z.string().describe("Only this session, whose idle process is ended too."),
        dryRun: z.boolean(),
        ignored: z.boolean(),
      })
      .partial(),
    reply: z.array(
      z.object({
        session: z.string(),
        name: z.string().nullable(),
        path: z.string().nullable(),
        branch: z.string().nullable(),
        removed: z.boolean(),
        reasons: names,
      }),
    ),
    effect: "changes",
    method: { name: "clean" },
    routes: { clean: "POST /api/clean" },
  },

  status: {
    description: "What is running, and whether it advances",
    answeredBy: "client",
    request: Nothing,
    reply: z.object({
      home: z.string(),
      /** The build that asked. */
      ...build,
      /** What runs elsewhere, such as an outside server, has no pid here. */
      services: z.array(z.object({ name: z.string(), pid: z.int().nullable(), ...build })),
      missing: names,
      /** Those whose process lives, and that do not answer on the bus or do not advance. */
      stuck: names,
      /** Those from another build than the one that asked. */
      mismatched: names,
      /** By service, for each that answered. */
      progress: z.record(z.string(), Progress),
      /** Null when the wake-router could not be asked. */
      setAside: z.array(SetAside).nullable(),
      outages: z.array(z.looseObject({})),
      /** The pid of the shell that watches the services. Null if none does, or it cannot be seen. */
      watchdog: z.int().nullable(),
      /** The stack runs in another PID namespace than the asker, and its pids are of that one. */
      otherNamespace: z.boolean(),
    }),
    effect: "reads",
    method: { name: "stack.status" },
    routes: { status: "GET /api/status" },
  },

  "github-hint": {
    description: "Have each host with a session or a terminal ask GitHub now about what this names",
    request: GitHubHint,
    reply: Nothing,
    effect: "changes",
    callers: "anyone",
    joinedHosts: "if-granted-all-hosts",
  },
} as const satisfies Record<string, Declaration>;
