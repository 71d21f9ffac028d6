// A session's conversation and its diff. Both lie on its host and can be of any size, so they come in pages.
import * as z from "zod";
import { EntryId } from "./ids.ts";

/** The characters of one page. At six bytes of JSON for the worst of them, it fits a bus message. */
export const PAGE_LENGTH_MAX = 128 * 1024;

export const LogRow = z.object({
  /** `wake` is all that Bestir says besides an item. `output` is a shell command's. */
  kind: z.enum(["prompt", "wake", "reply", "tool", "result", "error", "output"]),
  /** In Unix milliseconds, if the record says. */
  at: z.number().nullable(),
  /** Free of control characters. Unless `full` was asked for, a tool call has one line. */
  text: z.string(),
  /** Of a tool call. */
  tool: z.string().optional(),
  /** It goes on with the text of the row before it. */
  continues: z.boolean().optional(),
});
export type LogRow = z.infer<typeof LogRow>;

export const LogQuery = z.object({
  cursor: z
    .string()
    .regex(/^\d{1,15}\.\d{1,15}\.\d{1,15}$/, "That is no cursor. Give the one of the last page.")
    .optional()
    .describe("From the last page. Leave it out to begin."),
  full: z.boolean().optional().describe("Whole tool calls, and their results."),
  recent: z.boolean().optional().describe("With no cursor: begin near the end of a long record."),
});
export type LogQuery = z.infer<typeof LogQuery>;

export const LogPage = z.object({
  rows: z.array(LogRow),
  /** Where to go on, now or once more has been said. */
  cursor: z.string(),
  /** Whether there is more to read at once. */
  more: z.boolean(),
  /** Whether `recent` left out the beginning. */
  skipped: z.boolean(),
  /** True once the session has an outcome and its agent is at rest, so that nothing is to come. */
  ended: z.boolean(),
});
export type LogPage = z.infer<typeof LogPage>;

export const DiffQuery = z.object({
  stat: z.boolean().optional().describe("Only a line for each file."),
  review: EntryId.optional().describe("A review's id: only the commit that it is about."),
  cursor: z
    .string()
    .regex(/^[a-z0-9]{1,32}\.\d{1,15}$/, "That is no cursor. Give the one of the last page.")
    .optional()
    .describe("From the last page. Leave it out to begin."),
});
export type DiffQuery = z.infer<typeof DiffQuery>;

export const DiffPage = z.object({
  /** As git gives it, so it may hold control characters. */
  text: z.string(),
  /** Null after the last page. All the pages show the work as it was at the first. */
  cursor: z.string().nullable(),
  /** What a reader should know about it, such as that it was cut. */
  note: z.string().nullable(),
});
export type DiffPage = z.infer<typeof DiffPage>;
