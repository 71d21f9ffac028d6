import { effectsOf, messageIdsIn, onlyLooks, type TurnEvent } from "@bestir/core";
import type { Environment } from "@bestir/machine";
import type { ConversationUsage, ReplyUsage } from "../adapter.ts";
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
    const counts = { input, cacheRead: cache.read, cacheWrite: cache.write };
    const { modelID: model = "unnamed", cost: costUsd = 0 } = message;
    // opencode writes 0 for a model whose price it does not know.
    const isCharged = costUsd > 0;
    if (isCharged) charges.push({ model, costUsd });
    replies.set(message.id, {
      model,
      tokens: { ...counts, output: output + reasoning },
      isCharged,
    });
  }
  return { replies, charges, effects: effectsOf(events) };
}

function eventsIn(message: Message): TurnEvent[] {
  const events = rowsOf(message).flatMap((row): TurnEvent[] => {
    if (row.is === "halt") return [{ is: "halted" }];
    if (row.is === "input") return [{ is: "heard", messages: messageIdsIn(row.text) }];
    if (message.parts.some(mayChangeThings)) return [{ is: "acted" }];
    return row.endsTurn ? [{ is: "ended" }] : [];
  });
  const cutShort = message.role === "assistant" && wasInterrupted(message);
  return cutShort ? [...events, { is: "halted" }] : events;
}

function mayChangeThings(part: Part): boolean {
  if (part.type !== "tool" || LOOKING_TOOLS.has(part.tool)) return false;
  const { input } = part.state;
  return part.tool !== "bash" || input === undefined || !onlyLooks(input.command);
}
