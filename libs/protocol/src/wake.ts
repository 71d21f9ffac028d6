import { z } from "zod";
import { FORMAT_VERSION } from "./entries.ts";
import { EntryId, HostName, SessionId } from "./ids.ts";

/** `refused` tells a session that its own `done` was turned down. The rest are a child's news. */
export const WakeKind = z.enum([
  "done",
  "failed",
  "aborted",
  "skipped",
  "blocked",
  "pending",
  "refused",
]);
export type WakeKind = z.infer<typeof WakeKind>;

export const WakeState = z.enum(["queued", "recorded", "answered", "suppressed", "dead"]);
export type WakeState = z.infer<typeof WakeState>;

/** One message in the `WAKES` stream. */
export const Wake = z.object({
  v: z.literal(FORMAT_VERSION),
  id: EntryId,
  host: HostName,
  /** The session that is woken. */
  session: SessionId,
  /** The item whose outcome caused it, or the report that did. */
  source: EntryId,
  kind: WakeKind,
  /** The session that the news is about. */
  about: z.object({ id: SessionId, name: z.string() }),
  text: z.string(),
  exitCode: z.number().int().optional(),
  /** Why it is never to be delivered. It is stored all the same, so that replay agrees. */
  suppressed: z.string().nullable(),
  at: z.number(),
});
export type Wake = z.infer<typeof Wake>;
