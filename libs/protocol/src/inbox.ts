import * as z from "zod";
import { InboxKind } from "./attention.ts";
import { EntryId, HostName, SessionId, TerminalId } from "./ids.ts";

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
