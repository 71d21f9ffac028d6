// A journal as the runner reads it: for receipts, for `bestir log`, and for tokens.
import { effectsOf, onlyLooks, type TurnEvent } from "@bestir/core";
import type { Environment } from "@bestir/machine";
import type { ConversationUsage, ReplyUsage } from "../adapter.ts";
import { type ConversationLog, fileLog, inputRow, type LoggedRow, toolRow } from "../log.ts";
import {
  type ConversationRecord,
  parseOrNull,
  type Row,
  Transcript,
  turnEventsIn,
} from "../transcript.ts";
import { type JournalRow, journalPath, journalRow, readJournal } from "./journal.ts";

const LOOKING_KINDS = new Set(["read", "search", "think", "fetch"]);

export function journalTranscript(env: Environment, conversation: string): ConversationRecord {
  return new Transcript(
    async () => journalPath(env, conversation),
    (value) => meaningOf(journalRow(value)),
  );
}

function meaningOf(row: JournalRow | null): Row | null {
  switch (row?.type) {
    case "input":
      return { is: "input", text: row.text };
    case "said":
    case "tool":
      return { is: "reply", endsTurn: false, text: "", toolCalls: row.type === "tool" ? 1 : 0 };
    case "end":
      return { is: "reply", endsTurn: true, text: row.text, toolCalls: 0 };
    case "halt":
      return { is: "halt", text: row.text, fault: row.fault };
    default:
      return null;
  }
}

export function journalLog(
  env: Environment,
  conversation: string,
  isFinal: boolean,
): Promise<ConversationLog | null> {
  return fileLog(journalPath(env, conversation), isFinal, (line): LoggedRow[] => {
    const row = journalRow(parseOrNull(line));
    if (row?.type === "tool") return [toolRow(row.kind, row.input, row.at)];
    if (row === null || !("text" in row) || row.text === "") return [];
    const { type, at, text } = row;
    if (type === "input") return [inputRow(text, at)];
    return [{ kind: type === "result" ? type : type === "halt" ? "error" : "reply", at, text }];
  });
}

export async function journalUsage(
  env: Environment,
  conversation: string,
): Promise<ConversationUsage | null> {
  const counted: ReplyUsage[] = [];
  const events: TurnEvent[] = [];
  let charges: ConversationUsage["charges"] = [];
  let hasEndedTurn = false;
  const turns: { hasActed: boolean; isCounted: boolean }[] = [];
  await readJournal(journalPath(env, conversation), (row) => {
    if (row.type === "usage") counted.push(row);
    if (row.type === "cost") charges = [{ model: row.model, costUsd: row.costUsd }];
    if (row.type === "input") turns.push({ hasActed: false, isCounted: false });
    const turn = turns.at(-1);
    if (turn && (row.type === "tool" || row.type === "said")) turn.hasActed = true;
    if (turn && row.type === "usage") turn.isCounted = true;
    hasEndedTurn ||= row.type === "end";
    events.push(...turnEventsIn(meaningOf(row), mayChangeThings(row)));
  });
  if (events.length === 0) return null;
  if (hasEndedTurn && counted.length === 0) throw new Error("its agent reports no tokens");
  const isCharged = charges.length > 0;
  const replies = counted.map(
    ({ model, tokens }, index) =>
      [`${conversation} ${index}`, { model, tokens, isCharged }] as const,
  );
  const uncountedTurns = turns.filter((turn) => turn.hasActed && !turn.isCounted).length;
  return { replies: new Map(replies), charges, uncountedTurns, effects: effectsOf(events) };
}

function mayChangeThings(row: JournalRow): boolean {
  if (row.type !== "tool" || LOOKING_KINDS.has(row.kind)) return false;
  return row.command === undefined || !onlyLooks(row.command);
}
