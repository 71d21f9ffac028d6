import { effectsOf, onlyLooks, type TurnEvent } from "@bestir/core";
import type { Environment } from "@bestir/machine";
import type { ConversationUsage, ReplyUsage } from "../adapter.ts";
import { turnEventsIn } from "../transcript.ts";
import { inDatabaseOf } from "./database.ts";
import { historyReader, type Message, type Part, subagentsOf } from "./messages.ts";
import { rowsOf, wasInterrupted } from "./record.ts";

const LOOKING_TOOLS = new Set(["read", "glob", "grep", "list", "webfetch", "websearch", "lsp"]);

/** Reads a conversation and those of its subagents. */
export async function opencodeUsage(
  env: Environment,
  conversation: string,
): Promise<ConversationUsage | null> {
  const histories = await inDatabaseOf(env, conversation, (database) =>
    [conversation, ...subagentsOf(database, conversation)].map((id) => historyReader(id)(database)),
  );
  const events = histories?.[0]?.messages.flatMap(eventsIn) ?? [];
  if (histories === null || events.length === 0) return null;
  const replies = new Map<string, ReplyUsage>();
  const charges: { model: string; costUsd: number }[] = [];
  for (const message of histories.flatMap(({ messages }) => messages)) {
    if (message.role !== "assistant") continue;
    const { input, output, reasoning, cache } = message.tokens;
    const tokens = {
      input,
      cacheRead: cache.read,
      cacheWrite: cache.write,
      output: output + reasoning,
    };
    const { modelID: model = "unnamed", cost: costUsd = 0 } = message;
    // opencode writes 0 for a model whose price it does not know.
    const isCharged = costUsd > 0;
    if (isCharged) charges.push({ model, costUsd });
    replies.set(message.id, { model, tokens, isCharged });
  }
  return { replies, charges, effects: effectsOf(events) };
}

function eventsIn(message: Message): TurnEvent[] {
  const hasActed = message.parts.some(mayChangeThings);
  const events = rowsOf(message).flatMap((row) => turnEventsIn(row, hasActed));
  const cutShort = message.role === "assistant" && wasInterrupted(message);
  return cutShort ? [...events, { is: "halted" }] : events;
}

function mayChangeThings(part: Part): boolean {
  if (part.type !== "tool" || LOOKING_TOOLS.has(part.tool)) return false;
  const { input } = part.state;
  return part.tool !== "bash" || input === undefined || !onlyLooks(input.command);
}
