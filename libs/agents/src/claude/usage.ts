import { createReadStream } from "node:fs";
import { combineCounts, effectsOf, NO_TOKENS, onlyLooks, type TurnEvent } from "@bestir/core";
import { type Environment, linesOf } from "@bestir/machine";
import * as z from "zod";
import type { ConversationUsage, ReplyUsage } from "../adapter.ts";
import { parseOrNull, turnEventsIn } from "../transcript.ts";
import { findTranscript, meaningOf, subagentFiles } from "./transcript.ts";

const LOOKING_TOOLS = new Set([
  ...["Read", "Glob", "Grep", "WebFetch", "WebSearch"],
  ...["ToolSearch", "TaskGet", "TaskList", "TaskOutput"],
]);

const Count = z.number().int().nonnegative();
const AnyReply = z.object({ type: z.literal("assistant") });
const Block = z.object({
  type: z.string(),
  name: z.string().optional(),
  input: z.object({ command: z.string() }).optional().catch(undefined),
});
const Reply = z.object({
  timestamp: z.string().optional(),
  message: z.object({
    id: z.string(),
    model: z.string().default("unnamed"),
    content: z.array(Block),
    usage: z.object({
      input_tokens: Count,
      output_tokens: Count,
      cache_read_input_tokens: Count.nullish(),
      cache_creation_input_tokens: Count.nullish(),
    }),
  }),
});
type Reply = z.infer<typeof Reply>;

/** Claude Code's own total for the conversation so far. It writes one when a process ends in good order. */
const CostState = z.object({
  hasUnknownModelCost: z.literal(false),
  modelUsage: z.record(
    z.string(),
    z.object({ costUSD: z.number().nonnegative(), outputTokens: Count }),
  ),
});
const Stamped = z.object({ type: z.string(), timestamp: z.string().optional() });

/** A total, and the time of the last row before it. */
type Total = z.infer<typeof CostState> & { readonly upTo: string };
type Timed = ReplyUsage & { readonly at: string };

/** Reads a conversation's transcript, and those of its subagents, which lie in a folder beside it. */
export async function claudeUsage(
  env: Environment,
  conversation: string,
): Promise<ConversationUsage | null> {
  const transcript = await findTranscript(env, conversation);
  if (transcript === null) return null;
  const replies = new Map<string, Timed>();
  const events: TurnEvent[] = [];
  let total: Total | null = null;
  let upTo = "";
  for await (const { row, reply } of rowsOf(transcript)) {
    if (reply !== null) count(reply, replies);
    const { type, timestamp = "" } = Stamped.safeParse(row).data ?? {};
    if (timestamp > upTo) upTo = timestamp;
    const state = type === "cost-state" ? CostState.safeParse(row).data : undefined;
    if (state !== undefined) total = { ...state, upTo };
    const hasActed = reply?.message.content.some(mayChangeThings) ?? false;
    events.push(...turnEventsIn(meaningOf(row), hasActed));
  }
  for (const path of await subagentFiles(transcript, conversation)) {
    if (!path.endsWith(".jsonl")) continue;
    for await (const { reply } of rowsOf(path)) if (reply !== null) count(reply, replies);
  }
  return events.length === 0 ? null : { ...charged(replies, total), effects: effectsOf(events) };
}

/** A total lacks the replies since, and also those of a process that was killed before it could write one. */
function charged(
  timed: ReadonlyMap<string, Timed>,
  total: Total | null,
): Omit<ConversationUsage, "effects"> {
  const models = Object.entries(total?.modelUsage ?? {});
  let outputLeft = models.reduce((sum, [, { outputTokens }]) => sum + outputTokens, 0);
  const replies = new Map<string, ReplyUsage>();
  for (const [id, { at, model, tokens }] of timed) {
    const isCharged = total !== null && at <= total.upTo && tokens.output <= outputLeft;
    if (isCharged) outputLeft -= tokens.output;
    replies.set(id, { model, tokens, isCharged });
  }
  return { replies, charges: models.map(([model, { costUSD }]) => ({ model, costUsd: costUSD })) };
}

async function* rowsOf(path: string): AsyncIterable<{ row: unknown; reply: Reply | null }> {
  for await (const line of linesOf(createReadStream(path))) {
    const row = parseOrNull(line);
    const reply = AnyReply.safeParse(row).success ? Reply.safeParse(row).data : null;
    // Passing over it would give a total that is too low, and say nothing.
    if (reply === undefined) throw new Error(`${path} has a reply in a form that is not known`);
    yield { row, reply };
  }
}

/** Each block of a reply is a row that repeats its usage, as far as that was known at the time. */
function count(
  { timestamp = "", message: { id, model, usage } }: Reply,
  replies: Map<string, Timed>,
): void {
  const counts = {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cache_read_input_tokens ?? 0,
    cacheWrite: usage.cache_creation_input_tokens ?? 0,
  };
  const tokens = combineCounts(replies.get(id)?.tokens ?? NO_TOKENS, counts, Math.max);
  replies.set(id, { model, tokens, at: timestamp });
}

function mayChangeThings({ type, name = "", input }: z.infer<typeof Block>): boolean {
  if (type !== "tool_use" || LOOKING_TOOLS.has(name)) return false;
  return name !== "Bash" || input === undefined || !onlyLooks(input.command);
}
