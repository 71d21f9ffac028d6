import * as z from "zod";
import { SessionId } from "./ids.ts";
import type { Operation } from "./operation.ts";

/** How long a request for changes is held while there are none. */
export const CHANGES_HEARTBEAT_MS = 4_000;

const changed = {
  sessions: z.array(SessionId),
  /** As `HOST.ID`. */
  terminals: z.array(z.string()),
  /** `halt`, or `schedule.NAME`. */
  controls: z.array(z.string()),
};

/** What `Client.changes` gives. It names things; reading them gives their state. */
export const Change = z.discriminatedUnion("type", [
  /** Anything may have changed, so read all afresh. It comes first, and after each `lost`. */
  z.object({ type: z.literal("reset") }),
  /** `inbox` has the ids of the entries that came or went. */
  z.object({ type: z.literal("change"), ...changed, inbox: z.array(z.string()) }),
  /** The fleet answers, and nothing has changed. */
  z.object({ type: z.literal("heartbeat") }),
  /** The fleet does not answer. It is repeated in place of the heartbeat. */
  z.object({ type: z.literal("lost"), reason: z.string() }),
]);
export type Change = z.infer<typeof Change>;

/** By stream: when it was created, and how far it has been read. Every wake-router reads it alike. */
export const StreamPlaces = z.record(
  z.string(),
  z.object({ created: z.string(), seq: z.number().int() }),
);
export type StreamPlaces = z.infer<typeof StreamPlaces>;

/** `silent` differs whenever the set of hosts that nothing observes does. */
export const ChangeCursor = z.object({ places: StreamPlaces, silent: z.string() });
export type ChangeCursor = z.infer<typeof ChangeCursor>;

/** By session or terminal, of those that changed: the ids of the inbox entries that it has now. */
const needs = z.record(z.string(), z.array(z.string()));

export const changeOperations = {
  /** Replies once something has changed, or at the heartbeat. Null stands for anything at all. */
  changes: {
    request: z.object({ after: ChangeCursor.nullable() }),
    reply: z.object({ cursor: ChangeCursor, changed: z.object({ ...changed, needs }).nullable() }),
  },
} as const satisfies Record<string, Operation>;
export type ChangeOperations = typeof changeOperations;
