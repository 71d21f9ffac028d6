import { readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { ApiFault } from "@bestir/core";
import { errorCode, ifPresent, isPresent, listFolder } from "@bestir/machine";
import * as z from "zod";
import { actualEnvironment } from "../actual-environment.ts";
import { inKnownForm, parseOrNull, type Row, Transcript, tailReader } from "../transcript.ts";
import { withHeading } from "./slash-command.ts";

export function configFolder(given: NodeJS.ProcessEnv): string {
  const env = actualEnvironment(given);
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
    message: z.object({
      model: z.string().optional(),
      stop_reason: z.string().nullish(),
      content: Content.default(""),
    }),
  }),
]);

const Spoken = z.object({ type: z.enum(["user", "assistant"]) });

export function meaningOf(value: unknown): Row | null {
  const row = Spoken.safeParse(value).success
    ? inKnownForm("a message", TranscriptRow, value)
    : TranscriptRow.safeParse(value).data;
  if (row === undefined || row.isSidechain) return null;
  const content = row.type === "attachment" ? row.attachment.prompt : row.message.content;
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  // A tool's result has no text block, so output that happens to name a wake is no receipt.
  const text = blocks.flatMap((block) => block.text ?? []).join("\n");
  if (row.type !== "assistant") {
    return text.startsWith("[Request interrupted by user")
      ? { is: "halt", text }
      : { is: "input", text };
  }
  // Claude Code writes such rows itself, for an API error or a turn that a crash left open.
  if (row.message.model === "<synthetic>") return { is: "halt", text, fault: faultIn(value, text) };
  const toolCalls = blocks.filter(({ type }) => type === "tool_use").length;
  return { is: "reply", endsTurn: row.message.stop_reason === "end_turn", text, toolCalls };
}

export function claudeTranscript(env: NodeJS.ProcessEnv, conversation: string): Transcript {
  return new Transcript(transcriptLocator(env, conversation), (value) =>
    withHeading(env, value, meaningOf(value)),
  );
}

export function stopsInMidTurn(env: NodeJS.ProcessEnv, conversation: string): Promise<boolean> {
  return tailReader(transcriptLocator(env, conversation), false, (lines) => {
    const last = lines.flatMap((line) => meaningOf(parseOrNull(line)) ?? []).at(-1);
    return last?.is === "input" || (last?.is === "reply" && !last.endsTurn);
  })();
}

export function transcriptLocator(
  env: NodeJS.ProcessEnv,
  conversation: string,
): () => Promise<string | null> {
  let known: string | null = null;
  return async (): Promise<string | null> => {
    // The file moves if the session changes its folder.
    if (known === null || !(await exists(known))) known = await findTranscript(env, conversation);
    return known;
  };
}

/** The name of its folder is Claude Code's own digest of a path, so it is searched for. */
export async function findTranscript(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<string | null> {
  const projects = join(configFolder(env), "projects");
  for (const project of await listFolder(projects)) {
    const path = join(projects, project, `${conversation}.jsonl`);
    if (await exists(path)) return path;
  }
  return null;
}

/** Subagents write to files of their own, and the conversation stands still while one runs. */
export async function subagentsActiveAt(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<number> {
  const path = await findTranscript(env, conversation);
  if (path === null) return 0;
  const files = await subagentFiles(path, conversation);
  const stats = await Promise.all(files.map((file) => ifPresent(stat(file))));
  return stats.reduce((latest, file) => Math.max(latest, file?.mtimeMs ?? 0), 0);
}

export async function subagentFiles(transcript: string, conversation: string): Promise<string[]> {
  const folder = join(dirname(transcript), conversation, "subagents");
  const names = (await ifPresent(readdir(folder, { recursive: true }))) ?? [];
  return names.map((name) => join(folder, name));
}

function exists(path: string): Promise<boolean> {
  return isPresent(path).catch((error: unknown) =>
    errorCode(error) === "ENOTDIR" ? false : Promise.reject(error),
  );
}

/** What Claude Code adds to the row that it writes for an error of the model's API. */
const ErrorRow = z.object({
  isApiErrorMessage: z.literal(true),
  error: z.string().optional(),
  apiErrorStatus: z.number().optional(),
  /** On a subscription. In seconds. */
  quotaLimits: z.object({ resetsAt: z.number() }).optional().catch(undefined),
});

const NO_CONNECTION = /connect|timed? ?out|network/i;

/** Undefined for an error that neither waiting nor a new login would mend. */
function faultIn(value: unknown, text: string): ApiFault | undefined {
  const { data: row } = ErrorRow.safeParse(value);
  if (row === undefined) return undefined;
  const { error, apiErrorStatus: status, quotaLimits } = row;
  if (error === "authentication_failed" || error === "billing_error" || status === 401) {
    return { kind: "auth" };
  }
  if (error === "rate_limit" || status === 429) {
    return { kind: "usage-limit", resetAt: quotaLimits && quotaLimits.resetsAt * 1000 };
  }
  const down = status === undefined ? NO_CONNECTION.test(text) : status >= 500;
  return error === "server_error" || down ? { kind: "outage" } : undefined;
}
