import * as z from "zod";
import { Failed, messageOf, NotFound, Refusal } from "./errors.ts";

/** A request and its reply, as schemas. */
export interface Operation {
  readonly request: z.ZodType;
  readonly reply: z.ZodType;
  /** How long a caller waits for the reply, if not the usual few seconds. */
  readonly timeoutMs?: number;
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

type OperationTable = Readonly<Record<string, Operation>>;

/** One function for each operation in a table. */
export type Handlers<Table extends OperationTable> = {
  [Name in keyof Table]: (
    request: RequestOf<Table[Name]>,
  ) => ReplyOf<Table[Name]> | Promise<ReplyOf<Table[Name]>>;
};

/** Parses a request, runs its handler, and turns whatever happens into an answer. */
export async function answer<Table extends OperationTable>(
  table: Table,
  handlers: Handlers<Table>,
  name: string,
  request: unknown,
): Promise<Answer> {
  const operation = Object.hasOwn(table, name) ? table[name] : undefined;
  if (operation === undefined) {
    return { refused: `This service is too old for "${name}". Restart it with this version.` };
  }
  const parsed = operation.request.safeParse(request);
  if (!parsed.success) return { refused: firstIssue(parsed.error) };
  try {
    const handler = handlers[name] as (request: unknown) => unknown;
    return { ok: await handler(parsed.data) };
  } catch (error) {
    return answerToError(error);
  }
}

export function answerToError(error: unknown): Answer {
  if (error instanceof NotFound) return { refused: error.message, notFound: true };
  return error instanceof Refusal ? { refused: error.message } : { failed: messageOf(error) };
}

/** The caller's side of `answer`. */
export function replyIn<O extends Operation>(operation: O, answer: Answer): ReplyOf<O> {
  if ("refused" in answer) throw new (answer.notFound ? NotFound : Refusal)(answer.refused);
  if ("failed" in answer) throw new Failed(answer.failed);
  return operation.reply.parse(answer.ok) as ReplyOf<O>;
}
