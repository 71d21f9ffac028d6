import {
  type Answer,
  firstIssue,
  type Operation,
  type ReplyOf,
  type RequestOf,
} from "./operation.ts";
import { messageOf, NotFound, Refusal } from "./refusal.ts";

type Operations = Readonly<Record<string, Operation>>;

/** One function for each operation in a table. */
export type Handlers<Table extends Operations> = {
  [Name in keyof Table]: (
    request: RequestOf<Table[Name]>,
  ) => ReplyOf<Table[Name]> | Promise<ReplyOf<Table[Name]>>;
};

/** Nobody answered, or the answer was a passing fault. The request may have had its effect. */
export class Unavailable extends Error {
  override readonly name: string = "Unavailable";
  /** What to do, where it is not this machine's own stack that is silent. */
  remedy?: string;
  /** Set if work may have started: a repeat of the call with this key starts nothing twice. */
  key?: string;
}

/** The service is there, and has answered that it cannot do this just now. */
export class Failed extends Unavailable {}

/** Parses a request, runs its handler, and turns whatever happens into an answer. */
export async function answer<Table extends Operations>(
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
