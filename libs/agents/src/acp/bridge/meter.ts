// Tokens and dollars. That part of the protocol is not settled, and each agent reports in its own way.
import { combineCounts, NO_TOKENS } from "@bestir/core";
import type { TokenCounts } from "@bestir/protocol";
import * as z from "zod";
import type { Dialect } from "../dialects.ts";
import type { Fact } from "../journal.ts";

const Count = z.number().nonnegative().catch(0);
const Usage = z.object({
  inputTokens: z.number().nonnegative(),
  outputTokens: Count,
  totalTokens: Count,
  thoughtTokens: Count,
  cachedReadTokens: Count,
  cachedWriteTokens: Count,
});
type Usage = z.infer<typeof Usage>;

const TurnUsage = z.object({ usage: Usage });
/** Qwen Code's, on a chunk after each call of its model. Its output takes in the thoughts. */
const CallUsage = z.object({ _meta: z.object({ usage: Usage }) });
const Dollars = z.object({
  cost: z.object({ amount: z.number().positive(), currency: z.literal("USD") }),
});

const ModelOptions = z.object({
  configOptions: z.array(z.object({ category: z.string().nullish(), currentValue: z.unknown() })),
});
const ModelList = z.object({
  models: z.object({
    currentModelId: z.string(),
    availableModels: z.array(z.object({ modelId: z.string(), name: z.string() })),
  }),
});
/** Gemini CLI may choose a model for each call. */
const ModelsUsed = z.object({
  _meta: z.object({
    quota: z.object({
      model_usage: z.array(
        z.object({ model: z.string(), token_count: z.object({ input_tokens: Count }) }),
      ),
    }),
  }),
});

export class Meter {
  readonly #dialect: Dialect;
  #model: string;
  #counted: TokenCounts = NO_TOKENS;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
    this.#model = process.env[dialect.modelVariable ?? ""] || "unnamed";
  }

  /** What a reply or an update from the agent adds to the journal. */
  read(message: unknown): Fact[] {
    const model = modelIn(message) ?? this.#model;
    this.#model = model;
    const costUsd = Dollars.safeParse(message).data?.cost.amount;
    if (costUsd !== undefined) return [{ type: "cost", model, costUsd }];
    const ofCall = CallUsage.safeParse(message).data?._meta.usage;
    if (ofCall)
      return [{ type: "usage", model, tokens: countsOf({ ...ofCall, thoughtTokens: 0 }) }];
    const usage = TurnUsage.safeParse(message).data?.usage;
    if (usage === undefined) return [];
    const counts = countsOf(usage);
    const tokens = combineCounts(counts, this.#counted, (now, before) => Math.max(now - before, 0));
    if (this.#dialect.countsFromStart) this.#counted = counts;
    return [{ type: "usage", model, tokens }];
  }
}

function countsOf(usage: Usage): TokenCounts {
  const { inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens } = usage;
  const cached = cachedReadTokens + cachedWriteTokens;
  // Only the total shows whether the input takes in what was cached.
  const isApart = usage.totalTokens >= inputTokens + outputTokens + cached;
  return {
    input: isApart ? inputTokens : Math.max(inputTokens - cached, 0),
    output: outputTokens + usage.thoughtTokens,
    cacheRead: cachedReadTokens,
    cacheWrite: cachedWriteTokens,
  };
}

function modelIn(message: unknown): string | undefined {
  const [busiest] = (ModelsUsed.safeParse(message).data?._meta.quota.model_usage ?? []).sort(
    (a, b) => b.token_count.input_tokens - a.token_count.input_tokens,
  );
  const list = ModelList.safeParse(message).data?.models;
  const listed = list?.availableModels.find(({ modelId }) => modelId === list.currentModelId);
  const option = ModelOptions.safeParse(message).data?.configOptions.find(
    ({ category }) => category === "model",
  );
  return busiest?.model ?? listed?.name ?? z.string().safeParse(option?.currentValue).data;
}
