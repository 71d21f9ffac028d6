import * as z from "zod";

/** A request and its reply, as schemas. */
export interface Operation {
  readonly request: z.ZodType;
  readonly reply: z.ZodType;
}
export type RequestOf<O extends Operation> = z.infer<O["request"]>;
export type ReplyOf<O extends Operation> = z.infer<O["reply"]>;

/** What every reply travels in. A refusal is final; a failure may pass if asked again. */
export const Answer = z.union([
  z.object({ refused: z.string(), notFound: z.boolean().optional() }),
  z.object({ failed: z.string() }),
  z.object({ ok: z.unknown() }),
]);
export type Answer = z.infer<typeof Answer>;

/** The line for a text above its limit. */
export function tooLarge(what: string, limitBytes: number): string {
  return `The ${what} is over the limit of ${limitBytes / 1024} KiB. Put the bulk in a file and name the file instead.`;
}

/** The first thing wrong with a value, as one line. */
export function firstIssue(error: z.ZodError): string {
  const [issue] = error.issues;
  if (issue === undefined) return "Invalid input.";
  // Messages written for people are whole sentences; zod's own need the field's name.
  if (issue.message.endsWith(".")) return issue.message;
  return `${[issue.path.join("."), issue.message].filter(Boolean).join(": ")}.`;
}
