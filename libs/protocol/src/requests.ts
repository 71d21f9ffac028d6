import * as z from "zod";
import { Failed, messageOf, NotFound, Refusal } from "./errors.ts";
import { PAGE_ROWS_MAX } from "./limits.ts";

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

export interface Page<Row> {
  readonly rows: Row[];
  readonly next: number | null;
}

/** For a list that only grows at its end, so that a position stays a valid cursor. */
export function pageOf<Row>(
  all: readonly Row[],
  from: number,
  rowsMax: number = PAGE_ROWS_MAX,
): Page<Row> {
  const end = from + rowsMax;
  return { rows: all.slice(from, end), next: end < all.length ? end : null };
}

/** For a list that can also lose rows. The cursor is a row's own place, which rises along it. */
export function pageByPlace<Row>(
  all: readonly Row[],
  from: number,
  placeOf: (row: Row) => number,
): Page<Row> {
  const start = all.findIndex((row) => placeOf(row) >= from);
  const rows = start === -1 ? [] : all.slice(start, start + PAGE_ROWS_MAX + 1);
  const beyond = rows[PAGE_ROWS_MAX];
  return {
    rows: rows.slice(0, PAGE_ROWS_MAX),
    next: beyond === undefined ? null : placeOf(beyond),
  };
}

export async function allPages<Row>(
  pageFrom: (cursor: number) => Promise<Page<Row>>,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (let cursor: number | null = 0; cursor !== null; ) {
    const page = await pageFrom(cursor);
    rows.push(...page.rows);
    cursor = page.next;
  }
  return rows;
}

export const Cursor = z.number().int().nonnegative();
export const page = <Row extends z.ZodType>(row: Row) =>
  z.object({ rows: z.array(row), next: Cursor.nullable() });
