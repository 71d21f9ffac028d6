import { costOf, dollarsFor, type Price, tokenFloor } from "@bestir/core";
import type { Cost } from "@bestir/protocol";
import type { ConversationUsage, ReplyUsage } from "./adapter.ts";

/** The agent's own figures, and for each reply that they leave out, the user's price or else the list's. */
export async function costOfReplies(
  replies: Iterable<ReplyUsage>,
  charges: ConversationUsage["charges"],
  prices: ReadonlyMap<string, Price>,
): Promise<Cost> {
  const unpaid = [...replies].filter(
    ({ isCharged, tokens }) => !isCharged && tokenFloor({ is: "known", ...tokens }) > 0,
  );
  // The list is a megabyte of code, which most fleets never need.
  const list = unpaid.every(({ model }) => prices.has(model))
    ? null
    : await import("@pydantic/genai-prices");
  const unlisted = new Set<string>();
  const dollarsOf = ({ model, tokens }: ReplyUsage): number | null => {
    const own = prices.get(model);
    if (own !== undefined) return dollarsFor(tokens, own);
    if (unlisted.has(model)) return null;
    // Each reply is priced by itself, since a long context can have a higher price.
    const listed = list?.calcPrice(
      {
        input_tokens: tokens.input + tokens.cacheRead + tokens.cacheWrite,
        cache_read_tokens: tokens.cacheRead,
        cache_write_tokens: tokens.cacheWrite,
        output_tokens: tokens.output,
      },
      model,
    );
    if (!listed) unlisted.add(model);
    return listed?.total_price ?? null;
  };
  return costOf([
    ...charges,
    ...unpaid.map((reply) => ({ model: reply.model, costUsd: dollarsOf(reply) })),
  ]);
}
