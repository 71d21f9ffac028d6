import * as z from "zod";
import { InboxKind } from "./attention.ts";
import { EntryId, HostName, SessionId, TerminalId } from "./ids.ts";
import { AnswerText, Question } from "./questions.ts";
import { WaitTimeout } from "./waits.ts";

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

/** An entry's id or a unique prefix of it, or else the session that it is about. */
const target = z.string().min(1, "The ID is empty. `bestir inbox` lists what needs you.");
const caller = SessionId.nullable();

/** The wake-router's operations on what needs a person. */
export const inboxOperations = {
  ask: {
    request: z.object({
      session: SessionId,
      id: EntryId,
      question: Question,
      timeoutMs: WaitTimeout,
    }),
    reply: QuestionView,
  },
  answer: {
    request: z.object({ caller, id: EntryId, target, text: AnswerText }),
    reply: QuestionView,
  },
  /** In the order of their ids. `next` is the `after` of the next page. */
  inbox: {
    request: z.object({ after: z.string() }),
    reply: z.object({ rows: z.array(InboxEntry), next: z.string().nullable() }),
  },
  dismiss: {
    request: z.object({ caller, target }),
    reply: z.object({ dismissed: z.array(EntryId) }),
  },
} as const;
