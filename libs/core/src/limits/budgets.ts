// How a tree stands against its top's `--max-tokens` and `--max-cost`.
import type { Cost, TokenSum } from "@bestir/protocol";
import type { Session } from "../ledger/state.ts";
import { nameOf } from "../sessions/session.ts";
import { canBePriced, describeDollars, whyCostIsUnknown } from "../stats/cost.ts";
import { tokenFloor } from "../stats/tokens.ts";

export interface Spending {
  readonly tokens: TokenSum;
  readonly cost: Cost;
}

export type BudgetStanding =
  | { is: "within" }
  | { is: "spent"; limit: "tokens" | "cost"; reason: string }
  | { is: "unknown"; reason: string };

export function hasBudget({ spec }: Session): boolean {
  return spec.maxTokens !== undefined || spec.maxCostUsd !== undefined;
}

/** A partial count can prove only that a budget is spent. */
export function budgetStanding(top: Session, { tokens, cost }: Spending): BudgetStanding {
  const { maxTokens = Infinity, maxCostUsd = Infinity } = top.spec;
  const tree = `The tree of ${nameOf(top)}`;
  const spent = (
    limit: "tokens" | "cost",
    used: string,
    budget: string | number,
  ): BudgetStanding => {
    const reason = `${tree} has ${used}, and its --max-${limit} is ${budget}. A new tree can carry the work on.`;
    return { is: "spent", limit, reason };
  };
  if (tokenFloor(tokens) >= maxTokens)
    return spent("tokens", `used ${tokenFloor(tokens)} tokens`, maxTokens);
  if (cost.atLeastUsd >= maxCostUsd) {
    return spent("cost", `cost ${describeDollars(cost.atLeastUsd)}`, describeDollars(maxCostUsd));
  }
  if (maxTokens < Infinity && tokens.is === "unknown") {
    const reason = `${tree} has a --max-tokens, and the tokens of ${tokens.unknownSessions} of its sessions cannot be read. \`bestir stats ${top.id}\` says why; try again once they can.`;
    return { is: "unknown", reason };
  }
  if (maxCostUsd === Infinity || canBePriced(cost)) return { is: "within" };
  const reason = `${tree} has a --max-cost, and its cost is not known. ${whyCostIsUnknown(cost).join(" ")}`;
  return { is: "unknown", reason };
}
