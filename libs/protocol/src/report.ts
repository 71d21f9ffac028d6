import * as z from "zod";
import { entry } from "./format.ts";
import { EntryId } from "./ids.ts";

export const ReportKind = z.enum(["done", "failed", "aborted", "skipped", "blocked", "pending"]);
export type ReportKind = z.infer<typeof ReportKind>;

/** The final states. This is their only declaration. */
export const OutcomeKind = z.enum(["done", "failed", "aborted", "skipped", "superseded"]);
export type OutcomeKind = z.infer<typeof OutcomeKind>;

/** The limit that ended an item. */
export const LimitName = z.enum([
  "idle",
  "blocked",
  "lifetime",
  "nudges",
  "revivals",
  "checks",
  "tokens",
  "cost",
]);
export type LimitName = z.infer<typeof LimitName>;

export const ReportEntry = entry("report", {
  id: EntryId,
  kind: ReportKind,
  text: z.string(),
  /** The runner speaks for a command that exited, and for an agent that cannot. */
  by: z.enum(["agent", "runner"]),
  exitCode: z.number().int().optional(),
  /** A `done` that leaves the session's children to run on, unheard. */
  detach: z.boolean().optional(),
  /** A `pending` about the agent's own subagents or jobs, which is no news to anyone. */
  internal: z.boolean().optional(),
  limit: LimitName.optional(),
});
export type ReportEntry = z.infer<typeof ReportEntry>;
