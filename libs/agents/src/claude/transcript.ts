import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { errorCode, listFolder } from "@bestir/host";
import { z } from "zod";
import { type Row, Transcript } from "../transcript.ts";

export function configFolder(env: NodeJS.ProcessEnv): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), ".claude");
}

const Content = z.union([
  z.string(),
  z.array(z.object({ type: z.string(), text: z.string().optional() })),
]);

/** A message's id also shows in queue and request rows, which do not mean that it arrived. */
const TranscriptRow = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("user"),
    isSidechain: z.boolean().optional(),
    message: z.object({ content: Content }),
  }),
  z.object({
    type: z.literal("attachment"),
    isSidechain: z.boolean().optional(),
    attachment: z.object({ type: z.literal("queued_command"), prompt: Content }),
  }),
  z.object({
    type: z.literal("assistant"),
    isSidechain: z.boolean().optional(),
    message: z.object({ model: z.string().optional(), stop_reason: z.string().nullish() }),
  }),
]);

export function meaningOf(value: unknown): Row | null {
  const { data: row } = TranscriptRow.safeParse(value);
  if (row === undefined || row.isSidechain) return null;
  if (row.type === "assistant") {
    // Claude Code writes such rows itself, for an API error or a turn that a crash left open.
    if (row.message.model === "<synthetic>") return { is: "halt" };
    return { is: "reply", endsTurn: row.message.stop_reason === "end_turn" };
  }
  const content = row.type === "user" ? row.message.content : row.attachment.prompt;
  // A tool's result has no text block, so output that happens to name a wake is no receipt.
  const text =
    typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");
  return text.startsWith("[Request interrupted by user") ? { is: "halt" } : { is: "input", text };
}

export function claudeTranscript(env: NodeJS.ProcessEnv, conversation: string): Transcript {
  const projects = join(configFolder(env), "projects");
  let known: string | null = null;
  // The folder's name is Claude Code's own digest of a path, and the file moves with the session.
  const locate = async (): Promise<string | null> => {
    if (known !== null && (await exists(known))) return known;
    for (const project of await listFolder(projects)) {
      known = join(projects, project, `${conversation}.jsonl`);
      if (await exists(known)) return known;
    }
    return null;
  };
  return new Transcript(locate, meaningOf);
}

function exists(path: string): Promise<boolean> {
  return stat(path).then(
    () => true,
    (error: unknown) =>
      errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR"
        ? false
        : Promise.reject(error),
  );
}
