import * as z from "zod";
import { Checks } from "./checks.ts";
import { Grant, SessionSpec, Subscription } from "./entries.ts";
import { EnvironmentId } from "./environment.ts";
import { HaltMode } from "./halt.ts";
import { EntryId, HostName, ItemId, Labels, SessionId, TerminalId } from "./ids.ts";
import { inboxOperations } from "./inbox.ts";
import {
  ARGUMENTS_SIZE_MAX_BYTES,
  encodedSize,
  NAME_LENGTH_MAX,
  PAGE_ROWS_MAX,
  PROMPT_SIZE_MAX_BYTES,
} from "./limits.ts";
import { type Operation, tooLarge } from "./operation.ts";
import { reportOperation } from "./report.ts";
import { PATH_LENGTH_MAX } from "./terminal.ts";
import { terminalDeskOperations, terminalHostOperations } from "./terminal-requests.ts";
import { Exits, Terms } from "./terms.ts";
import {
  Explanation,
  Handout,
  SessionDetail,
  SessionView,
  SetAside,
  WaitView,
  WakeView,
} from "./views.ts";
import { Checkout, WaitRequest, WaitTimeout } from "./waits.ts";
import { WorktreeRequest, worktreeHostOperations } from "./worktree.ts";

const Prompt = z
  .string()
  .refine((text) => text.trim() !== "", "The text is empty. Say what the agent is to do.")
  .refine(
    (text) => encodedSize(text) <= PROMPT_SIZE_MAX_BYTES,
    tooLarge("prompt", PROMPT_SIZE_MAX_BYTES),
  );

const NAME_RULE = `A name is 1 to ${NAME_LENGTH_MAX} characters on one line. Choose another --name.`;
const Name = z
  .string()
  .trim()
  .min(1, NAME_RULE)
  .max(NAME_LENGTH_MAX, NAME_RULE)
  .regex(/^[^\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]*$/u, NAME_RULE);

const Arguments = z
  .array(z.string())
  .refine(
    (args) => encodedSize(args) <= ARGUMENTS_SIZE_MAX_BYTES,
    tooLarge("list of agent arguments", ARGUMENTS_SIZE_MAX_BYTES),
  );

/** An id, a unique prefix of one, or a name. */
const Reference = z.string().min(1, "The ID is empty. `bestir ls` lists the sessions.");
/** The session that asks, or null for a person. Its own children are first in line for a name. */
const caller = SessionId.nullable();
const launch = {
  agent: z.string().max(NAME_LENGTH_MAX),
  args: Arguments,
  cwd: z.string().max(PATH_LENGTH_MAX),
  environment: EnvironmentId.optional(),
};
export const IfBusy = z.enum(["queue", "force", "reject"]);
export type IfBusy = z.infer<typeof IfBusy>;
const Dispatched = z.object({
  id: SessionId,
  item: ItemId,
  name: z.string(),
  /** True if a halt keeps it from going in for now. */
  held: z.boolean(),
  /** Of a session that has a worktree. */
  branch: z.string().optional(),
  /** True if its key was used by a session that has since been pruned. Nothing was started. */
  pruned: z.boolean().optional(),
  /** True if the session was there already, as when a key is used again. */
  repeated: z.boolean().optional(),
});
export const Cursor = z.number().int().nonnegative();
export const page = <Row extends z.ZodType>(row: Row) =>
  z.object({ rows: z.array(row), next: Cursor.nullable() });

/**
 * What the wake-router does for a caller. The caller chooses the ids of what it creates, so a
 * request that is sent twice has its effect once.
 */
export const deskOperations = {
  ...terminalDeskOperations,
  ...inboxOperations,
  dispatch: {
    request: z.object({
      ...launch,
      caller,
      id: SessionId,
      item: ItemId,
      host: HostName,
      name: Name.nullable(),
      parent: Reference.nullable(),
      subscribe: Subscription,
      prompt: Prompt.nullable(),
      grant: Grant.partial().optional(),
      ...Terms.shape,
      worktree: WorktreeRequest.optional(),
      supersedes: Reference.optional(),
      adopts: SessionSpec.shape.adopts,
      /** Puts it on the host with all of these labels that has most room, in place of `host`. */
      labels: Labels.optional(),
      /** The hosts that a person may use. The wake-router sets it for one on a joined host. */
      among: z.array(HostName).optional(),
    }),
    reply: Dispatched,
  },
  send: {
    request: z.object({
      caller,
      to: Reference,
      item: ItemId,
      text: Prompt,
      ifBusy: IfBusy,
      checks: Checks.optional(),
    }),
    reply: Dispatched,
  },
  report: reportOperation,
  abort: {
    request: z.object({
      caller,
      id: EntryId,
      target: Reference,
      cascade: z.boolean(),
      force: z.boolean(),
    }),
    reply: z.object({ sessions: z.array(SessionId) }),
  },
  await: {
    request: z.object({
      session: SessionId,
      id: EntryId,
      on: WaitRequest,
      timeoutMs: WaitTimeout,
    }),
    reply: WaitView,
  },
  /** With no mode, it only reads. */
  halt: {
    request: z.object({ caller, mode: HaltMode.nullable() }),
    reply: z.object({ mode: HaltMode, aborted: z.array(SessionId) }),
  },
  /** `target` is a dead wake, or a session for all of its dead wakes. */
  retry: {
    request: z.object({ caller, id: EntryId, target: Reference }),
    reply: z.object({ session: SessionId, wakes: z.array(EntryId) }),
  },
  next: { request: z.object({ caller, target: Reference }), reply: Handout },
  ack: {
    request: z.object({ caller, target: Reference, delivery: z.number().int() }),
    reply: z.object({}),
  },
  /** `target` is a wake or a session. */
  why: { request: z.object({ caller, target: Reference }), reply: Explanation },
  /** What the session's folder is on now, whether or not the session has a process. */
  checkout: { request: z.object({ caller, target: Reference }), reply: Checkout },
  show: { request: z.object({ caller, target: Reference }), reply: SessionDetail },
  /** With `ids`, only those of them that exist. */
  list: {
    request: z.object({
      from: Cursor,
      ids: z
        .array(SessionId)
        .max(PAGE_ROWS_MAX, `Name ${PAGE_ROWS_MAX} sessions at most, or list them all.`)
        .optional(),
    }),
    reply: page(SessionView),
  },
  wakes: {
    request: z.object({ caller, target: Reference.nullable(), from: Cursor }),
    reply: page(WakeView),
  },
  "set-aside": { request: z.object({}), reply: z.array(SetAside) },
} as const satisfies Record<string, Operation>;
export type DeskOperations = typeof deskOperations;

/** What a host's own services answer. */
export const hostOperations = {
  ...terminalHostOperations,
  ...worktreeHostOperations,
  /** Runner: refuses a session that this host could not launch. */
  preflight: {
    request: z.object({
      ...launch,
      /** Absent for a schedule, whose sessions are yet to come. */
      session: SessionId.optional(),
      prompted: z.boolean(),
      worktree: WorktreeRequest.extend({ session: SessionId, name: Name.nullable() }).optional(),
    }),
    /** The fields of the session's spec that its host decides. */
    reply: SessionSpec.pick({
      agent: true,
      profile: true,
      environment: true,
      worktree: true,
      cwd: true,
    }).partial(),
  },
  /** Runner: refuses a check that could never be evaluated there, and gives the host's own exits. */
  terms: {
    request: z.object({
      checks: Checks,
      cwd: launch.cwd,
      environment: launch.environment,
      /** For a follow-up: the session whose environment the checks will have. */
      session: SessionId.optional(),
    }),
    reply: z.object({ exits: Exits }),
  },
  /** Runner: deletes the environment of a schedule that has been removed. */
  "remove-environment": { request: z.object({ environment: EnvironmentId }), reply: z.object({}) },
  /** Runner: whether the host's cap keeps a session from starting. */
  "in-line": {
    request: z.object({ session: SessionId }),
    reply: z.object({ inLine: z.boolean() }),
  },
  /** Runner: whether anything exists at a path. */
  exists: {
    request: z.object({ path: z.string().max(PATH_LENGTH_MAX) }),
    reply: z.object({ exists: z.boolean() }),
  },
  /** Runner: how many people are attached to a terminal. */
  viewers: {
    request: z.object({ terminal: TerminalId }),
    reply: z.object({ viewers: z.number() }),
  },
} as const satisfies Record<string, Operation>;
export type HostOperations = typeof hostOperations;

/** Sent to `hostSubject(host, "snapshot")` until the producer answers with a frame. */
export const SnapshotRequest = z.object({ terminal: TerminalId });
