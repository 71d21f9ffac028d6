import { oneLine } from "@bestir/core";
import {
  firstIssue,
  LABEL_LENGTH_MAX,
  messageOf,
  NotFound,
  Refusal,
  Unavailable,
} from "@bestir/protocol";
import * as z from "zod";

/** The status that goes with each code of error. */
export const STATUSES = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  "not-found": 404,
  refused: 409,
  "too-large": 413,
  "too-many": 429,
  internal: 500,
  unavailable: 503,
} as const;
type Code = keyof typeof STATUSES;

export const ErrorBody = z.object({
  error: z.object({
    code: z.enum(Object.keys(STATUSES)),
    message: z.string(),
    key: z.string().optional(),
  }),
});

/** A request that fails. Its message is one line that names the cause and the remedy. */
export class Failure extends Error {
  override readonly name: string = "Failure";
  readonly code: Code;

  /** The key with which work that may have started can safely be repeated. */
  readonly key: string | undefined;

  constructor(code: Code, message: string, key?: string) {
    super(message);
    this.key = key;
    this.code = code;
  }

  static of(error: unknown): Failure {
    if (error instanceof Failure) return error;
    if (error instanceof NotFound) return new Failure("not-found", error.message);
    if (error instanceof Refusal) return new Failure("refused", error.message);
    if (error instanceof Unavailable) {
      return new Failure("unavailable", `Bestir is not answering: ${error.message}.`, error.key);
    }
    return new Failure("internal", messageOf(error));
  }

  get body(): z.infer<typeof ErrorBody> {
    return { error: { code: this.code, message: this.message, key: this.key } };
  }
}

export function parse<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new Failure("invalid", firstIssue(parsed.error));
}

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Failure(
      "invalid",
      `The ${what} is not JSON (${oneLine(messageOf(error), LABEL_LENGTH_MAX)}).`,
    );
  }
}
