import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { programPath } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import * as z from "zod";
import type { Adapter } from "../adapter.ts";
import { readNote, writeLaunchFile } from "../launch.ts";
import { fileLog, inputRow, type LoggedRow, toolRow } from "../log.ts";
import { jsonAs, type Row, Transcript } from "../transcript.ts";
import { STATE_FILE, transcriptPath } from "./script.ts";

const State = z.object({ state: z.enum(["thinking", "waiting"]), conversation: z.string() });
const TranscriptRow = z.object({
  type: z.enum(["input", "step", "end"]),
  text: z.string().default(""),
  tool: z.boolean().optional(),
  at: z.number().optional(),
});

function meaningOf(value: unknown): Row | null {
  const { data: row } = TranscriptRow.safeParse(value);
  if (row === undefined) return null;
  if (row.type === "input") return { is: "input", text: row.text };
  return {
    is: "reply",
    endsTurn: row.type === "end",
    text: row.type === "end" ? row.text : "",
    toolCalls: row.tool ? 1 : 0,
  };
}

function logRowsIn(line: string): LoggedRow[] {
  const row = jsonAs(TranscriptRow, line);
  if (!row?.text) return [];
  const at = row.at === undefined ? null : Math.round(row.at);
  if (row.type === "input") return [inputRow(row.text, at)];
  return [row.tool ? toolRow("step", row.text, at) : { kind: "reply", at, text: row.text }];
}

/** An agent that needs no model: its prompt is its script. See `script.ts`. */
export const scripted: Adapter = {
  kind: "scripted",
  usage: "no model",

  async check({ args }) {
    if (args.length > 0)
      throw new Refusal("The scripted agent takes no arguments. Leave them out.");
  },

  async prepare({ env, folder, conversation, resume, text }) {
    const turn = text === null ? [] : [await writeLaunchFile(folder, "turn", text)];
    const program = programPath("runner", "scripted");
    const args = [program, resume ? "resume" : "start", conversation ?? "", ...turn];
    return { file: process.execPath, args, env };
  },

  conversations: {
    newId: randomUUID,
    async observe({ folder }) {
      const note = await readNote(join(folder, STATE_FILE), State);
      return note && { ...note.value, since: note.writtenAt };
    },
    transcript: (env, conversation) =>
      new Transcript(async () => transcriptPath(env, conversation), meaningOf),
    log: (env, conversation) => fileLog(transcriptPath(env, conversation), false, logRowsIn),
    startupDialogOn: () => null,
  },
};
