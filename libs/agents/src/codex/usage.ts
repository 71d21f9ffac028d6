import { createReadStream } from "node:fs";
import { effectsOf, onlyLooks, type TurnEvent } from "@bestir/core";
import { type Environment, linesOf } from "@bestir/machine";
import * as z from "zod";
import type { ConversationUsage, ReplyUsage } from "../adapter.ts";
import { jsonAs, parseOrNull, type Row, turnEventsIn } from "../transcript.ts";
import {
  findRollout,
  kindOf,
  openingOf,
  RolloutRow,
  rolloutReader,
  rolloutsSince,
} from "./rollout.ts";

const LOOKING_TOOLS = /^(view_image|message_user|update_plan|(web|tool)_search_call)$/;

const Count = z.int().nonnegative();
export const UsageRecord = z.object({
  response_id: z.string(),
  model: z.string().optional(),
  usage: z.object({
    /** The two cached counts are parts of this one. */
    input_tokens: Count,
    cached_input_tokens: Count,
    cache_write_input_tokens: Count.default(0),
    output_tokens: Count,
  }),
});
const ShellCall = z.object({
  name: z.literal("exec_command"),
  arguments: z
    .string()
    .transform(parseOrNull)
    .pipe(z.object({ cmd: z.string() })),
});

/** Reads a conversation's rollout, and those of its subagents, which name it in their first row. */
export async function codexUsage(
  env: Environment,
  conversation: string,
): Promise<ConversationUsage | null> {
  const own = await findRollout(env, conversation);
  if (own === null) return null;
  const replies = new Map<string, ReplyUsage>();
  const events: TurnEvent[] = [];
  const meaningOf = rolloutReader();
  for await (const path of rolloutsSince(env, conversation)) {
    if (path !== own && (await openingOf(path))?.session_id !== conversation) continue;
    let model = "unnamed";
    for await (const line of linesOf(createReadStream(path))) {
      const row = jsonAs(RolloutRow, line);
      if (row === undefined) continue;
      if (row.type === "turn_context" && typeof row.payload.model === "string")
        model = row.payload.model;
      if (kindOf(row) === "token_usage_record") replies.set(...countIn(row, path, model));
      if (path === own) events.push(...eventsIn(row, meaningOf(row)));
    }
  }
  if (replies.size === 0 && events.some(({ is }) => is === "ended")) {
    throw new Error(`${own} has replies, but no count of tokens in a form that is known`);
  }
  return events.length === 0 ? null : { replies, charges: [], effects: effectsOf(events) };
}

function countIn(
  { payload }: RolloutRow,
  path: string,
  turnsModel: string,
): [reply: string, ReplyUsage] {
  const { data: record } = UsageRecord.safeParse(payload);
  // Passing over it would give a total that is too low, and say nothing.
  if (record === undefined) throw new Error(`${path} counts tokens in a form that is not known`);
  const { cached_input_tokens: cacheRead, cache_write_input_tokens: cacheWrite } = record.usage;
  const input = Math.max(record.usage.input_tokens - cacheRead - cacheWrite, 0);
  const tokens = { input, output: record.usage.output_tokens, cacheRead, cacheWrite };
  return [record.response_id, { model: record.model ?? turnsModel, tokens }];
}

function eventsIn({ payload }: RolloutRow, meaning: Row | null): TurnEvent[] {
  if (payload.type === "turn_aborted") return [{ is: "halted" }];
  const isCall = meaning?.is === "reply" && meaning.toolCalls > 0;
  return turnEventsIn(meaning, isCall && mayChangeThings(payload));
}

function mayChangeThings(call: RolloutRow["payload"]): boolean {
  const command = ShellCall.safeParse(call).data?.arguments.cmd;
  if (command !== undefined) return !onlyLooks(command);
  return !LOOKING_TOOLS.test(String(call.name ?? call.type));
}
