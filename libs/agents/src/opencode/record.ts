import type { ApiFault } from "@bestir/core";
import { type ConversationRecord, type Row, readingOf } from "../transcript.ts";
import { inDatabaseOf } from "./database.ts";
import {
  type Failure,
  historyReader,
  lastWriteIn,
  type Message,
  type Part,
  type Reply,
  subagentsOf,
} from "./messages.ts";
import { RESET_KEY } from "./plugin/notes.ts";

/** After a reply that finished for one of these reasons, opencode calls the model again. */
const GOES_ON = ["tool-calls", "unknown"];

export function opencodeRecord(env: NodeJS.ProcessEnv, conversation: string): ConversationRecord {
  const read = historyReader(conversation);
  let last = readingOf([], 0);
  return {
    async read() {
      const { messages = [], stamp = 0 } = (await inDatabaseOf(env, conversation, read)) ?? {};
      if (stamp !== last.offset) last = readingOf(messages.flatMap(rowsOf), stamp);
      return last;
    },
  };
}

export async function subagentsActiveAt(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<number> {
  const times = await inDatabaseOf(env, conversation, (database) =>
    subagentsOf(database, conversation).map((id) => lastWriteIn(database, id)),
  );
  return Math.max(0, ...(times ?? []));
}

export function rowsOf(message: Message): Row[] {
  if (message.role === "assistant") return [...replyIn(message), ...haltIn(message)];
  // A file that opencode inlines may name a wake, and a kill can leave a message with no text yet.
  const text = textOf(message.parts);
  const goesOn = message.parts.some((part) => part.type === "compaction" && part.auto);
  return text !== "" || goesOn ? [{ is: "input", text }] : [];
}

/** opencode stores a reply before it calls the model, so an empty one is no answer. */
function replyIn({ parts, finish, error, summary, time }: Reply): Row[] {
  if (summary || (finish === undefined && parts.every(({ type }) => type === "retry"))) return [];
  const tools = parts.filter((part) => part.type === "tool");
  // The model is called again with the result of any tool that its provider did not run for it.
  const awaitsResult = tools.some(({ metadata }) => !metadata?.providerExecuted);
  const finished =
    finish !== undefined && !GOES_ON.includes(finish) && time.completed !== undefined;
  const endsTurn = finished && !awaitsResult && error === undefined;
  return [{ is: "reply", endsTurn, text: textOf(parts), toolCalls: tools.length }];
}

/**
 * An interruption is no halt, because opencode writes the same for a signal as for Esc. The turn
 * stays open here, and the state in which the process ended tells the two apart.
 */
function haltIn(reply: Reply): Row[] {
  const { parts, error, time } = reply;
  // The plugin notes a limit in a part of its own, and then interrupts the turn.
  const limit = parts.findLast((part) => part.type === "retry")?.error;
  const cause = wasInterrupted(reply) ? limit : error;
  if (cause === undefined) return [];
  const fault = faultOf(cause, time.completed ?? time.created);
  return [{ is: "halt", text: cause.data.message ?? cause.name, fault }];
}

/** Between two tries, an interruption closes the reply with neither a finish nor an error. */
export function wasInterrupted({ error, finish, time }: Reply): boolean {
  if (error !== undefined) return error.name === "MessageAbortedError";
  return finish === undefined && time.completed !== undefined;
}

function textOf(parts: readonly Part[]): string {
  return parts
    .flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? part.text : []))
    .join("\n");
}

/** What the error that ended a reply at time `at` says of the model's service. */
export function faultOf({ name, data }: Failure, at: number): ApiFault | undefined {
  if (name === "ProviderAuthError") return { kind: "auth" };
  if (name !== "APIError") return undefined;
  const { statusCode = 0, isRetryable, metadata, responseHeaders = {} } = data;
  const noted = Number(metadata?.[RESET_KEY]);
  if (Number.isFinite(noted)) return { kind: "usage-limit", resetAt: noted };
  if (statusCode === 401 || statusCode === 403) return { kind: "auth" };
  if (statusCode === 402 || statusCode === 429) {
    const resetAt = resetIn(responseHeaders["retry-after"] ?? "", at);
    return { kind: "usage-limit", ...(Number.isFinite(resetAt) && { resetAt }) };
  }
  return statusCode >= 500 || isRetryable ? { kind: "outage" } : undefined;
}

/** The header holds either seconds or a date. */
function resetIn(retryAfter: string, at: number): number {
  return /^[\d.]+$/.test(retryAfter) ? at + Number(retryAfter) * 1000 : Date.parse(retryAfter);
}
