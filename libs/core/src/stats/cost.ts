// Money. A cost that is not known stays unknown in every sum, beside the part of it that is known.
import type { Cost, TokenCounts } from "@bestir/protocol";
import { listOf, oneLine } from "../text.ts";

const MODEL_LENGTH_MAX = 100;
const MILLION = 1e6;

export const NO_COST: Cost = { costUsd: 0, atLeastUsd: 0, models: [], unreadSessions: 0 };
export const UNREAD_COST: Cost = { ...NO_COST, costUsd: null, unreadSessions: 1 };

/** Dollars for a million tokens. The two for the cache are those of `input` unless they are given. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number | undefined;
  readonly cacheWrite?: number | undefined;
}

export function dollarsFor(tokens: TokenCounts, price: Price): number {
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const cached = tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite;
  return (tokens.input * input + tokens.output * output + cached) / MILLION;
}

/** The sum of some charges. A null is one whose model has no price. */
export function costOf(charges: Iterable<{ model: string; costUsd: number | null }>): Cost {
  const models = [...charges].map(({ model, costUsd }) => ({
    model: oneLine(model, MODEL_LENGTH_MAX),
    costUsd,
    atLeastUsd: costUsd ?? 0,
  }));
  return sumOfCosts([{ ...NO_COST, models }]);
}

export function sumOfCosts(costs: readonly Cost[]): Cost {
  const byModel = new Map<string, { known: boolean; usd: number }>();
  for (const { model, costUsd, atLeastUsd } of costs.flatMap(({ models }) => models)) {
    const { known = true, usd = 0 } = byModel.get(model) ?? {};
    byModel.set(model, { known: known && costUsd !== null, usd: usd + atLeastUsd });
  }
  const models = [...byModel]
    .map(([model, { known, usd }]) => ({
      model,
      costUsd: known ? rounded(usd) : null,
      atLeastUsd: rounded(usd),
    }))
    .sort((a, b) => b.atLeastUsd - a.atLeastUsd);
  const atLeastUsd = rounded(models.reduce((sum, one) => sum + one.atLeastUsd, 0));
  const unreadSessions = costs.reduce((sum, one) => sum + one.unreadSessions, 0);
  const uncountedTurns = costs.reduce((sum, one) => sum + (one.uncountedTurns ?? 0), 0);
  const sum = { atLeastUsd, models, unreadSessions, ...(uncountedTurns > 0 && { uncountedTurns }) };
  return { costUsd: canBePriced(sum) && uncountedTurns === 0 ? atLeastUsd : null, ...sum };
}

/** Whether all that its agents have reported has a price. */
export function canBePriced({ models, unreadSessions }: Omit<Cost, "costUsd">): boolean {
  return unreadSessions === 0 && models.every(({ costUsd }) => costUsd !== null);
}

/** Takes off what floating point adds, and far less than a token costs. */
function rounded(dollars: number): number {
  return Math.round(dollars * 1e10) / 1e10;
}

export function describeDollars(dollars: number): string {
  const isTiny = dollars > 0 && dollars < 0.01;
  const digits = isTiny ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

export function describeCost({
  costUsd,
  atLeastUsd,
}: Pick<Cost, "costUsd" | "atLeastUsd">): string {
  if (costUsd !== null) return describeDollars(costUsd);
  return atLeastUsd > 0 ? `unknown, at least ${describeDollars(atLeastUsd)}` : "unknown";
}

export const LIST_PRICE_NOTE = "Costs are list prices, not a subscription's bill.";

/** Why a cost is not known and what would mend that, in a sentence for each cause. */
export function whyCostIsUnknown({ models, unreadSessions, uncountedTurns }: Cost): string[] {
  const unpriced = models.filter(({ costUsd }) => costUsd === null).map(({ model }) => model);
  const table = `[prices.${JSON.stringify(unpriced[0])}]`;
  return [
    unpriced.length > 0 &&
      `No price is known for ${listOf(unpriced)}. Add ${table} to settings.toml, and below it input, output, cache_read and cache_write, in dollars a million tokens. If it is there, \`bestir config\` says what is wrong with it.`,
    unreadSessions > 0 &&
      `The records or prices of ${unreadSessions} of the sessions cannot be read. \`bestir stats\` or \`bestir config\` says why.`,
    uncountedTurns &&
      `It lacks ${uncountedTurns} of the turns, since some agents count a turn only when it ends.`,
  ].filter((line) => typeof line === "string");
}
