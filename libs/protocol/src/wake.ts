import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, HostName, SessionId } from "./ids.ts";
import { WorktreeNews } from "./worktree.ts";

/**
 * `refused`: the session's own `done` was turned down. `wait`: one of its waits is over. `message`:
 * somebody has told it something. The rest are about a child, and `notice` says that the child's grant
 * refused it something.
 */
export const WakeKind = z.enum([
  "done",
  "failed",
  "aborted",
  "skipped",
  "blocked",
  "pending",
  "refused",
  "wait",
  "notice",
  "message",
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
  /** The item whose outcome caused it, or else the report, wait, message or denial that did. */
  source: EntryId,
  kind: WakeKind,
  /** The session that the news is about. */
  about: z.object({ id: SessionId, name: z.string() }),
  /** What happened, in Bestir's own words, where the kind does not say it. */
  headline: z.string().optional(),
  text: z.string(),
  /** Whose words the text is, if they are to be heeded. Anybody else's are quoted. */
  saidBy: z.enum(["user", "supervisor"]).optional(),
  /** Of a `done`: what bears it out, or that nothing does. */
  evidence: z.string().optional(),
  /** Of the outcome of a child that has a worktree. */
  worktree: WorktreeNews.optional(),
  exitCode: z.number().int().optional(),
  /** Why it is never to be delivered. It is stored all the same, so that replay agrees. */
  suppressed: z.string().nullable(),
  at: z.number(),
});
export type Wake = z.infer<typeof Wake>;
