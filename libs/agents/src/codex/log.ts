import type { Environment } from "@bestir/machine";
import * as z from "zod";
import {
  type ConversationLog,
  fileLog,
  inputRow,
  type LoggedRow,
  timeOf,
  toolRow,
} from "../log.ts";
import { jsonAs, parseOrNull, type Row, UnknownForm } from "../transcript.ts";
import { findRollout, isToolCall, kindOf, RolloutRow, rolloutReader } from "./rollout.ts";

const Output = z.union([
  z.string(),
  z
    .array(z.object({ text: z.string().default("") }))
    .transform((blocks) => blocks.map(({ text }) => text).join("\n")),
]);

export async function codexLog(
  env: Environment,
  conversation: string,
): Promise<ConversationLog | null> {
  const meaningOf = rolloutReader();
  return fileLog(await findRollout(env, conversation), false, (line) => {
    const row = jsonAs(RolloutRow, line);
    try {
      return row === undefined ? [] : rowsIn(row, meaningOf(row));
    } catch (error) {
      if (!(error instanceof UnknownForm)) throw error;
      return [{ kind: "error", at: null, text: `In Codex's record, ${error.message}.` }];
    }
  });
}

function rowsIn(row: RolloutRow, meaning: Row | null): LoggedRow[] {
  const [kind, at, { payload }] = [kindOf(row), timeOf(row.timestamp), row];
  if (isToolCall(kind)) {
    const { name = payload.type, arguments: args, input, action } = payload;
    const given = typeof args === "string" ? (parseOrNull(args) ?? args) : (input ?? action);
    return [toolRow(String(name), given, at)];
  }
  if (kind.endsWith("_call_output")) {
    const text = Output.safeParse(payload.output).data ?? JSON.stringify(payload.output ?? "");
    return [{ kind: "result", at, text }];
  }
  if (!meaning?.text) return [];
  if (meaning.is === "input") return [inputRow(meaning.text, at)];
  if (meaning.is === "halt") return [{ kind: "error", at, text: meaning.text }];
  // The end of a turn repeats its last message.
  return meaning.endsTurn ? [] : [{ kind: "reply", at, text: meaning.text }];
}
