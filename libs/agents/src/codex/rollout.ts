import { createReadStream } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ApiFault } from "@bestir/core";
import { linesOf, listFolder } from "@bestir/machine";
import * as z from "zod";
import { actualEnvironment } from "../actual-environment.ts";
import {
  inKnownForm,
  jsonAs,
  kindOfStatus,
  type Row,
  Transcript,
  tailReader,
} from "../transcript.ts";

/** Every row of a rollout, which is what Codex calls the record of a conversation. */
export const RolloutRow = z.object({
  timestamp: z.string().optional().catch(undefined),
  type: z.string(),
  payload: z.looseObject({ type: z.string().optional() }),
});
export type RolloutRow = z.infer<typeof RolloutRow>;

const Message = z.object({
  role: z.string(),
  content: z.array(z.object({ text: z.string().optional() })),
  internal_chat_message_metadata_passthrough: z
    .object({ content_item_kinds: z.array(z.string()).optional() })
    .nullish(),
});
/** A name, or an object whose one key is the name and may hold the HTTP status. */
const ErrorInfo = z.union([
  z.string(),
  z.record(z.string(), z.object({ http_status_code: z.number().nullish() })),
]);

const Window = z.object({ used_percent: z.number(), resets_at: z.number().nullish() }).nullish();
const RateLimits = z.object({ primary: Window, secondary: Window });

const TurnComplete = z.object({
  last_agent_message: z.string().nullable(),
  error: z.object({ message: z.string(), codex_error_info: ErrorInfo.catch("other") }).nullish(),
});
const TokenCount = z.object({ rate_limits: RateLimits });

/** As `response_item/message`, or as `turn_context` for a row whose payload has no type. */
export function kindOf({ type, payload }: RolloutRow): string {
  return payload.type === undefined ? type : `${type}/${payload.type}`;
}

export function isToolCall(kind: string): boolean {
  return /^response_item\/\w+_call$/.test(kind);
}

/**
 * Gives the way to read one rollout's rows, in order: an error's reset time is in an earlier one.
 * `turn_aborted` is no halt, since a shutdown may write it as Esc does. The turn stays open here,
 * and the state in which the process ended tells the two apart.
 */
export function rolloutReader(): (value: unknown) => Row | null {
  let limits: z.infer<typeof RateLimits> | null = null;
  return (value) => {
    const { data: row } = RolloutRow.safeParse(value);
    if (row === undefined) return null;
    const kind = kindOf(row);
    switch (kind) {
      case "response_item/message":
        return meaningOfMessage(row.payload);
      case "event_msg/token_count":
        limits = TokenCount.safeParse(row.payload).data?.rate_limits ?? null;
        return null;
      case "event_msg/task_complete": {
        const end = meaningOfEnd(row.payload, limits);
        limits = null;
        return end;
      }
      default:
        return isToolCall(kind) ? { is: "reply", endsTurn: false, text: "", toolCalls: 1 } : null;
    }
  };
}

function meaningOfMessage(payload: unknown): Row | null {
  const message = inKnownForm("a message", Message, payload);
  const text = message.content.flatMap((block) => block.text ?? []).join("\n");
  if (message.role === "assistant") return { is: "reply", endsTurn: false, text, toolCalls: 0 };
  // Codex also speaks as the user, as for a command's output, which may happen to name a wake.
  const kinds = message.internal_chat_message_metadata_passthrough?.content_item_kinds;
  const isPrompt = message.role === "user" && (kinds?.includes("user.text") ?? true);
  return isPrompt ? { is: "input", text } : null;
}

function meaningOfEnd(payload: unknown, limits: z.infer<typeof RateLimits> | null): Row {
  const { error, last_agent_message: text } = inKnownForm("a turn's end", TurnComplete, payload);
  if (error) {
    return { is: "halt", text: error.message, fault: faultOf(error.codex_error_info, limits) };
  }
  // A turn can end with no word from the model, as when a hook turns its prompt down.
  if (text === null) return { is: "halt", text: "" };
  return { is: "reply", endsTurn: true, text, toolCalls: 0 };
}

const Modelled = z.object({ model: z.string() });
const ModelRow = z.union([
  z.object({ type: z.literal("turn_context"), payload: Modelled }).transform((row) => row.payload),
  z
    .object({ payload: z.object({ thread_settings: Modelled }) })
    .transform((row) => row.payload.thread_settings),
]);

/** The flag for the model that a conversation last had, which a person may have chosen by hand. */
export function lastModelFlag(env: NodeJS.ProcessEnv, conversation: string): Promise<string[]> {
  const flagIn = (lines: readonly string[]): string[] =>
    lines
      .flatMap((line) => jsonAs(ModelRow, line) ?? [])
      .slice(-1)
      .map(({ model }) => `--model=${model}`);
  return tailReader(() => findRollout(env, conversation), [], flagIn)();
}

export function codexTranscript(env: NodeJS.ProcessEnv, conversation: string): Transcript {
  return new Transcript(() => findRollout(env, conversation), rolloutReader());
}

/** Day folders go by local time, which can be most of a day behind. */
const TIME_ZONE_MARGIN_MS = 24 * 60 * 60 * 1_000;

export function codexHome(given: NodeJS.ProcessEnv): string {
  const env = actualEnvironment(given);
  return env.CODEX_HOME || join(env.HOME || homedir(), ".codex");
}

/** The paths of the rollouts, newest first, from around when this conversation began. */
export async function* rolloutsSince(
  env: NodeJS.ProcessEnv,
  conversation: string,
): AsyncIterable<string> {
  const firstDay = new Date(beginningOf(conversation) - TIME_ZONE_MARGIN_MS).toISOString();
  yield* below(join(codexHome(env), "sessions"), firstDay.slice(0, 10).split("-"));
}

/** `from` holds the least year, month and day, as far as they still bind. */
async function* below(folder: string, from: readonly string[]): AsyncIterable<string> {
  for (const name of (await listFolder(folder)).reverse()) {
    const [least = "", ...rest] = from;
    if (name.endsWith(".jsonl")) yield join(folder, name);
    else if (/^\d+$/.test(name) && name >= least) {
      yield* below(join(folder, name), name === least ? rest : []);
    }
  }
}

/** A version 7 UUID opens with its time. For any other id, the whole history is searched. */
function beginningOf(conversation: string): number {
  const [, high, low] = /^([0-9a-f]{8})-([0-9a-f]{4})-7/.exec(conversation) ?? [];
  return high === undefined ? TIME_ZONE_MARGIN_MS : Number.parseInt(`${high}${low}`, 16);
}

/** Null until the first prompt. Going back to an earlier turn can begin a newer file. */
export async function findRollout(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<string | null> {
  for await (const path of rolloutsSince(env, conversation)) {
    if (path.includes(`-${conversation}`)) return path;
  }
  return null;
}

/** A rollout's first row. A subagent has an `id` of its own, and the `session_id` of its root. */
const Opening = z.object({
  type: z.literal("session_meta"),
  payload: z.object({ id: z.string(), session_id: z.string().optional(), cwd: z.string() }),
});

export async function openingOf(path: string): Promise<z.infer<typeof Opening>["payload"] | null> {
  for await (const line of linesOf(createReadStream(path))) {
    return jsonAs(Opening, line)?.payload ?? null;
  }
  return null;
}

const KINDS: readonly (readonly [ApiFault["kind"], RegExp])[] = [
  ["usage-limit", /^(usage|rate|\w+_spend)_limit_exceeded$/],
  ["auth", /^unauthorized$/],
  ["outage", /^(internal_server_error|server_overloaded|\w+_unavailable)$/],
  ["outage", /^(http_connection_failed|response_stream_\w+|response_too_many_failed_attempts)$/],
];

/** Undefined for an error that is the turn's own affair. `limits` are the last that Codex heard. */
export function faultOf(
  info: z.infer<typeof ErrorInfo>,
  limits: z.infer<typeof RateLimits> | null,
): ApiFault | undefined {
  const [name = "", detail] = typeof info === "string" ? [info] : (Object.entries(info)[0] ?? []);
  const status = detail?.http_status_code;
  const kind = status ? kindOfStatus(status) : KINDS.find(([, names]) => names.test(name))?.[0];
  if (kind !== "usage-limit") return kind && { kind };
  // Work can go on only when every window that is full has begun anew.
  const resets = [limits?.primary, limits?.secondary].flatMap((window) =>
    window?.resets_at && window.used_percent >= 100 ? window.resets_at * 1_000 : [],
  );
  return resets.length === 0 ? { kind } : { kind, resetAt: Math.max(...resets) };
}
