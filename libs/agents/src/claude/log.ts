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
import { jsonAs } from "../transcript.ts";
import { findTranscript } from "./transcript.ts";

const Text = z.union([
  z.string(),
  z
    .array(z.object({ type: z.string(), text: z.string().optional() }))
    .transform((blocks) => blocks.map(({ type, text }) => text ?? `(${type})`).join("\n")),
]);
const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  content: Text.optional().catch(undefined),
});
const Content = z.union([
  z.array(Block),
  z.string().transform((text): z.infer<typeof Block>[] => [{ type: "text", text }]),
]);
const Row = z.object({
  type: z.enum(["user", "assistant", "attachment"]),
  timestamp: z.string().optional(),
  isSidechain: z.literal(false).optional(),
  /** Claude Code wrote it in the user's name. */
  isMeta: z.boolean().optional(),
  isApiErrorMessage: z.boolean().optional(),
  message: z.object({ content: Content }).optional(),
  attachment: z.object({ type: z.literal("queued_command"), prompt: Content }).optional(),
});

/** What Claude Code puts around the words of a hook. */
const WRAPPER =
  /^(?:<task-notification>.*?(?:<system-reminder>|<\/task-notification>)\nBestir: |Stop hook feedback:\n[^\n]*?(?=\[bestir ))(.*?)(?:\s*<\/system-reminder>)?$/s;

export async function claudeLog(
  env: Environment,
  conversation: string,
): Promise<ConversationLog | null> {
  return fileLog(await findTranscript(env, conversation), false, rowsIn);
}

function rowsIn(line: string): LoggedRow[] {
  const row = jsonAs(Row, line);
  if (row === undefined) return [];
  const at = timeOf(row.timestamp);
  return (row.message?.content ?? row.attachment?.prompt ?? []).flatMap(
    ({ type, text, name, input, content }): LoggedRow[] => {
      if (type === "tool_use") return [toolRow(name ?? "tool", input, at)];
      if (type === "tool_result") return [{ kind: "result", at, text: content ?? "" }];
      if (!text) return [];
      if (row.type === "assistant")
        return [{ kind: row.isApiErrorMessage ? "error" : "reply", at, text }];
      const fromBestir = WRAPPER.exec(text)?.[1];
      if (fromBestir !== undefined) return [inputRow(fromBestir, at)];
      if (row.isMeta || text.startsWith("<task-notification>"))
        return [{ kind: "result", at, text }];
      return [inputRow(text, at)];
    },
  );
}
