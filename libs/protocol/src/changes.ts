import * as z from "zod";
import { SessionId } from "./ids.ts";

/** How long a request for changes is held while there are none. */
export const CHANGES_HEARTBEAT_MS = 4_000;

export const ChangedNames = z.object({
  sessions: z.array(SessionId),
  /** As `HOST.ID`. */
  terminals: z.array(z.string()),
  /** `halt`, or `schedule.NAME`. */
  controls: z.array(z.string()),
});

/** What `Client.changes` gives. It names things; reading them gives their state. */
export const Change = z.discriminatedUnion("type", [
  /** Anything may have changed, so read all afresh. It comes first, and after each `lost`. */
  z.object({ type: z.literal("reset") }),
  /** `inbox` has the ids of the entries that came or went. */
  z.object({ type: z.literal("change"), ...ChangedNames.shape, inbox: z.array(z.string()) }),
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
