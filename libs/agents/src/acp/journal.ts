// What the bridge has seen of one conversation, as JSON lines in the session's folder.
import { appendFileSync, createReadStream } from "node:fs";
import { messageIdsIn } from "@bestir/core";
import { derivedId, ifPresent, linesOf, PRIVATE_FILE_MODE } from "@bestir/machine";
import { TokenCounts } from "@bestir/protocol";
import * as z from "zod";
import { sessionFile } from "../actual-environment.ts";
import { inKnownForm, parseOrNull } from "../transcript.ts";

const Fault = z.object({ kind: z.enum(["usage-limit", "outage", "auth"]) });

const Fact = z.discriminatedUnion("type", [
  /** Written only once the agent has shown that it has the text, by its answer or in its history. */
  z.object({ type: z.literal("input"), text: z.string() }),
  /** The model's words before a tool call. */
  z.object({ type: z.literal("said"), text: z.string() }),
  z.object({
    type: z.literal("tool"),
    kind: z.string(),
    input: z.unknown(),
    command: z.string().optional(),
  }),
  z.object({ type: z.literal("result"), text: z.string() }),
  /** The model ended its turn, with this final message. */
  z.object({ type: z.literal("end"), text: z.string() }),
  z.object({ type: z.literal("halt"), text: z.string(), fault: Fault.optional() }),
  z.object({ type: z.literal("usage"), model: z.string(), tokens: TokenCounts }),
  /** The agent's own figure for the whole conversation so far. */
  z.object({ type: z.literal("cost"), model: z.string(), costUsd: z.number() }),
]);
export type Fact = z.infer<typeof Fact>;
const JournalRow = Fact.and(z.object({ at: z.number() }));
export type JournalRow = z.infer<typeof JournalRow>;

export function journalPath(env: NodeJS.ProcessEnv, conversation: string): string {
  return sessionFile(env, `acp-${derivedId(conversation)}.jsonl`);
}

export function addToJournal(path: string, fact: Fact): void {
  // The newline goes first as well, so that a row that a crash tore cannot spoil the next.
  const line = `\n${JSON.stringify({ ...fact, at: Date.now() })}\n`;
  appendFileSync(path, line, { mode: PRIVATE_FILE_MODE });
}

/** Null for a line that is blank or torn. */
export function journalRow(value: unknown): JournalRow | null {
  return value === null ? null : inKnownForm("a row", JournalRow, value);
}

export async function readJournal(path: string, take: (row: JournalRow) => void): Promise<void> {
  async function read(): Promise<void> {
    for await (const line of linesOf(createReadStream(path))) {
      const row = journalRow(parseOrNull(line));
      if (row !== null) take(row);
    }
  }
  await ifPresent(read());
}

// The agent's own history, as it replays it when a conversation is loaded, against what it was given.

/** Enough of a person's line to know it again. */
const OPENING_LENGTH = 200;

export interface Replay {
  /** All that the user's side has said. */
  heard: string;
  /** Whether the model has said or done anything. */
  hasReplies: boolean;
}

/** The prompts in a journal. The open ones have come since the model last ended a turn. */
interface Given {
  readonly answered: string[];
  readonly open: string[];
}

export async function givenIn(journal: string): Promise<Given> {
  const given: Given = { answered: [], open: [] };
  await readJournal(journal, (row) => {
    if (row.type === "input") given.open.push(row.text);
    if (row.type === "end") given.answered.push(...given.open.splice(0));
  });
  return given;
}

/** Some agents load a conversation that they have lost, as an empty one. */
export function isBlank({ answered }: Given, { heard, hasReplies }: Replay): boolean {
  return heard === "" && !hasReplies && answered.length > 0;
}

/** Bestir's messages that the agent had, and has dropped, as Gemini CLI does when a turn fails or is cancelled. */
export function takenBack({ answered, open }: Given, { heard, hasReplies }: Replay): string[] {
  const ids = new Set(messageIdsIn(heard));
  const isHeld = (text: string): boolean => {
    const [id] = messageIdsIn(text);
    return id === undefined ? heard.includes(text.trim().slice(0, OPENING_LENGTH)) : ids.has(id);
  };
  // With replies and none of the prompts, the history has been summed up, and not cut back.
  if (hasReplies && ![...open, ...answered].some(isHeld)) return [];
  return open.filter((text) => messageIdsIn(text).length > 0 && !isHeld(text));
}
