import * as z from "zod";
import { InboxKind } from "./attention.ts";
import { EntryId, HostName, SessionId, TerminalId } from "./ids.ts";

export const QUESTION_LENGTH_MAX = 4_000;
export const ANSWER_LENGTH_MAX = 4_000;
export const CHOICE_LENGTH_MAX = 200;
export const CHOICES_MAX = 12;
/** Longer than other waits, so that a question outlasts a weekend. */
export const QUESTION_TIMEOUT_DEFAULT_MS = 7 * 24 * 60 * 60 * 1000;

const text = (what: string, lengthMax: number): z.ZodString =>
  z
    .string()
    .trim()
    .min(1, `The ${what} is empty. Put it in words.`)
    .max(lengthMax, `The ${what} is over the limit of ${lengthMax} characters. Shorten it.`);

/** What a session puts to a person. With no choices, any answer will do. */
export const Question = z.object({
  text: text("question", QUESTION_LENGTH_MAX),
  choices: z
    .array(text("choice", CHOICE_LENGTH_MAX))
    .max(CHOICES_MAX, `A question has ${CHOICES_MAX} choices at most. Leave some out.`),
});
export type Question = z.infer<typeof Question>;

export const AnswerText = text("answer", ANSWER_LENGTH_MAX);

/** Entries in one reply, so that a reply of the longest ones fits a bus message. */
export const INBOX_PAGE_ROWS_MAX = 20;

/** Something that only a person can move on. */
export const InboxEntry = z.object({
  /** The same for as long as the entry stands, and never used for another. */
  id: EntryId,
  kind: InboxKind,
  /** Null for a dialog in a plain terminal. */
  session: z.object({ id: SessionId, name: z.string() }).nullable(),
  host: HostName,
  terminal: TerminalId.nullable(),
  text: z.string(),
  /** Of a question. With none, any answer will do. */
  choices: z.array(z.string()),
  at: z.number(),
  /** The command that deals with it. */
  remedy: z.string(),
});
export type InboxEntry = z.infer<typeof InboxEntry>;

export const QuestionView = z.object({
  id: EntryId,
  session: z.object({ id: SessionId, name: z.string() }),
  question: z.string(),
  choices: z.array(z.string()),
  deadline: z.number(),
  /** Null while it is open. */
  answer: z.string().nullable(),
});
export type QuestionView = z.infer<typeof QuestionView>;
