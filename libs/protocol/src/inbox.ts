import * as z from "zod";
import { ApprovalKind } from "./approvals.ts";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, HostName, SessionId, TerminalId } from "./ids.ts";
import { OutcomeKind } from "./report.ts";

export const QUESTION_LENGTH_MAX = 4_000;
const ANSWER_LENGTH_MAX = 4_000;
export const CHOICE_LENGTH_MAX = 200;
const MESSAGE_LENGTH_MAX = 8_000;
const CHOICES_MAX = 12;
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
export const ReasonText = text("reason", ANSWER_LENGTH_MAX);
export const MessageText = text("message", MESSAGE_LENGTH_MAX);

/**
 * Most urgent first. `blocked` is a session with no parent to tell, or one that no parent could
 * help: its login has failed, or a check cannot be read. `failure` is a session with no parent to hear it.
 */
export const InboxKind = z.enum(["question", "dialog", "blocked", "dead-wake", "failure"]);
export type InboxKind = z.infer<typeof InboxKind>;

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
  /** Of a question, or a dialog that takes an answer. A question with none takes any. */
  choices: z.array(z.string()),
  /** Of a dialog that `answer` can answer. One of the kind `question` also takes other words. */
  approval: ApprovalKind.optional(),
  /** Of an approval: Bestir's own lines at the end of `text`, which are no part of what is asked. */
  note: z.string().optional(),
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

/**
 * What needs a person, how a top-level session ended, or that a process of the stack went down.
 * The inbox's `failure` is `failed` here.
 */
export const AlertKind = z.enum([
  ...InboxKind.exclude(["failure"]).options,
  ...OutcomeKind.exclude(["superseded"]).options,
  "outage",
]);
export type AlertKind = z.infer<typeof AlertKind>;

/** What a webhook or a command is given. Every try of one alert has the same `id`. */
export const Alert = InboxEntry.extend({
  v: z.literal(FORMAT_VERSION),
  kind: AlertKind,
  /** One line, with the session's name in it. */
  title: z.string(),
  /** Its place in the dashboard. It holds no token. */
  link: z.string().optional(),
});
export type Alert = z.infer<typeof Alert>;
