import * as z from "zod";
import { inKnownForm, type Row, Transcript } from "../transcript.ts";
import { ErrorInfo, faultOf, RateLimits } from "./faults.ts";
import { findRollout } from "./files.ts";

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

export function codexTranscript(env: NodeJS.ProcessEnv, conversation: string): Transcript {
  return new Transcript(() => findRollout(env, conversation), rolloutReader());
}
