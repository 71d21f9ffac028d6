// What the services of a host answer on `hostSubject`. Only other services ask these.

import * as z from "zod";
import { Checks } from "../checks.ts";
import { Cost } from "../cost.ts";
import { EnvironmentId } from "../environment.ts";
import { caller, launch, Name, Nothing } from "../fields.ts";
import { HostName, SessionId, TerminalId } from "../ids.ts";
import { Issue, IssueLabel, RepositoryDefaults, Target, TargetName } from "../landing.ts";
import { PAGE_ROWS_MAX } from "../limits.ts";
import { DiffPage, DiffQuery, LogPage, LogQuery } from "../pages.ts";
import type { Operation } from "../requests.ts";
import { Cursor, page } from "../requests.ts";
import { Gate, SessionSpec } from "../session-spec.ts";
import { Tokens, WakeEffect } from "../stats.ts";
import { LABEL_LENGTH_MAX, PATH_LENGTH_MAX } from "../terminal.ts";
import { SETTLE_WAIT_MAX_MS, TerminalAction } from "../terminal-control.ts";
import { Exits } from "../terms.ts";
import { Checkout } from "../waits.ts";
import { WorktreeNews, WorktreeRequest } from "../worktree.ts";

const Path = z.string().min(1).max(PATH_LENGTH_MAX);

/** How long a host may keep an answer that has no news, so that a wait costs few requests. */
export const HOLD_MAX_MS = 8_000;
const HoldMs = z.number().max(HOLD_MAX_MS).optional();

/** An older runner gives no cost. */
const UsagePage = page(WakeEffect).extend({ tokens: Tokens, cost: Cost.optional() });

export const runnerOperations = {
  /** Who is at work under this host's name. `client` names its connection to pty-host. */
  presence: {
    request: Nothing,
    reply: z.object({ client: z.string(), capacity: z.number().nullable() }),
  },
  /** Refuses a session that this host could not launch. */
  preflight: {
    request: z.object({
      ...launch,
      /** Absent for a schedule, whose sessions are yet to come. */
      session: SessionId.optional(),
      prompted: z.boolean(),
      conversation: SessionSpec.shape.conversation,
      worktree: WorktreeRequest.extend({ session: SessionId, name: Name.nullable() }).optional(),
    }),
    /** The fields of the session's spec that its host decides. */
    reply: SessionSpec.pick({
      agent: true,
      profile: true,
      environment: true,
      worktree: true,
      conversation: true,
      cwd: true,
    }).partial(),
  },
  /** Refuses a check that could never be evaluated there, and gives the host's own exits. */
  terms: {
    request: z.object({
      checks: Checks,
      cwd: launch.cwd,
      environment: launch.environment,
      /** For a follow-up: the session whose environment the checks will have. */
      session: SessionId.optional(),
      land: TargetName.optional(),
      pr: Target.shape.pr,
      /** For a session with a worktree, which also gets its repository's checks and set-up. */
      withDefaults: z.boolean().optional(),
      /** For a new session. One whose agent asks for approvals gets its repository's timeout. */
      agent: launch.agent.optional(),
    }),
    reply: z.object({ exits: Exits, gate: Gate.optional(), setup: z.string().optional() }),
  },
  /** The folder that the agent would first ask a person to trust, or null if none is known to be. */
  untrusted: {
    request: z.object({ ...launch, inWorktree: z.boolean() }),
    reply: z.object({ folder: z.string().nullable() }),
  },
  /** The trusted settings of the repository that holds a folder. */
  repository: { request: z.object({ cwd: launch.cwd }), reply: RepositoryDefaults },
  /** The open issues with a label, less those whose address is `known`. */
  issues: {
    request: z.object({
      ...{ cwd: launch.cwd, environment: launch.environment },
      ...{ label: IssueLabel, known: z.array(z.string()) },
    }),
    reply: z.object({ issues: z.array(Issue.extend({ body: z.string() })), hasMore: z.boolean() }),
    timeoutMs: 120_000,
  },
  /** Deletes the environment of a schedule that has been removed. */
  "remove-environment": { request: z.object({ environment: EnvironmentId }), reply: Nothing },
  /** Whether the host's cap keeps a session from starting. */
  "in-line": {
    request: z.object({ session: SessionId }),
    reply: z.object({ inLine: z.boolean() }),
  },
  /** Those of these closed sessions for which the host still has a terminal or a worktree to remove. */
  tidying: {
    request: z.object({ sessions: z.array(SessionId) }),
    reply: z.object({ sessions: z.array(SessionId) }),
  },
  /** Whether anything exists at a path. A no is held back for `holdMs`, in case it becomes a yes. */
  exists: {
    request: z.object({ path: z.string().max(PATH_LENGTH_MAX), holdMs: HoldMs }),
    reply: z.object({ exists: z.boolean() }),
  },
  /** How many people are attached to a terminal. */
  viewers: {
    request: z.object({ terminal: TerminalId }),
    reply: z.object({ viewers: z.number() }),
  },
  "terminal-order": {
    request: z.object({
      caller: caller.default(null),
      host: HostName,
      terminal: TerminalId,
      action: TerminalAction,
    }),
    /** Whether a wake typed a line to bring an agent back. */
    reply: z.object({ resuming: z.boolean() }),
    // Shorter than the caller waits. A caller that hears nothing asks again, and finds it done.
    timeoutMs: 4_500,
  },
  "worktree-news": {
    request: z.object({ session: SessionId }),
    reply: WorktreeNews,
    // After this, a wake goes without its news.
    timeoutMs: 10_000,
  },
  /** What a session's own records say. Only counts leave the host. */
  usage: {
    request: z.object({
      session: SessionId,
      from: Cursor,
      /** Further sessions of the host, which saves a request for each. */
      others: z.array(SessionId).max(PAGE_ROWS_MAX).optional(),
    }),
    /** With the first page of as many of the `others`, in order, as were quick to read and fit. */
    reply: UsagePage.extend({ others: z.array(UsagePage).optional() }),
    // A record can be hundreds of megabytes, and is read whole.
    timeoutMs: 30_000,
  },
  log: { request: LogQuery.extend({ session: SessionId }), reply: LogPage, timeoutMs: 30_000 },
  diff: { request: DiffQuery.extend({ session: SessionId }), reply: DiffPage, timeoutMs: 50_000 },
} as const satisfies Record<string, Operation>;
export type RunnerOperations = typeof runnerOperations;

export const producerOperations = {
  /** Replies once an agent that was starting or quitting has been seen to, and that is published. */
  settle: {
    request: z.object({ terminal: TerminalId }),
    reply: Nothing,
    timeoutMs: SETTLE_WAIT_MAX_MS + 5_000,
  },
  /**
   * GitHub is asked often only for a folder that `isAwaited`. An answer whose digest is `known` is
   * held back for `holdMs`, in case it changes.
   */
  checkout: {
    request: z.object({
      ...{ cwd: Path, isAwaited: z.boolean().optional() },
      ...{ known: z.string().optional(), holdMs: HoldMs },
    }),
    reply: Checkout,
  },
  /** The commits that this branch was pushed at before its latest push. */
  "earlier-pushes": {
    request: z.object({ cwd: Path, branch: z.string().max(LABEL_LENGTH_MAX) }),
    reply: z.object({ commits: z.array(z.string()) }),
  },
} as const satisfies Record<string, Operation>;

/** Sent to `hostSubject(host, "snapshot")` until the producer answers with a frame. */
export const SnapshotRequest = z.object({ terminal: TerminalId });

/** Sent to `hostSubject(host, "observing")` by a producer that has started, or connected again. */
export const ObservingNotice = z.object({ host: HostName });
