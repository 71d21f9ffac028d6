import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { costOf, NO_COST, sumOfCosts, UNREAD_COST } from "../stats/cost.ts";
import { budgetStanding } from "./budgets.ts";

const charge = (costUsd, model = "known") => costOf([{ model, costUsd }]);

test.each([
  [[charge(0.1), charge(0.1)], { is: "within" }],
  [[charge(0.1), charge(0.2)], { is: "spent", limit: "cost" }],
  [
    [charge(0.1), charge(null, "new.1")],
    { is: "unknown", reason: expect.stringContaining('[prices."new.1"]') },
  ],
  [
    [charge(0.1), UNREAD_COST],
    { is: "unknown", reason: expect.stringContaining("cannot be read") },
  ],
  [[charge(0.1), { ...NO_COST, uncountedTurns: 1 }], { is: "within" }],
  [[charge(0.4), charge(null, "new.1")], { is: "spent" }],
])("a part of the cost can show only that a budget is spent: %#", (costs, expected) => {
  const top = new History().dispatch("top", { maxCostUsd: 0.3 }).get("top");
  expect(budgetStanding(top, { tokens: { is: "none" }, cost: sumOfCosts(costs) })).toMatchObject(
    expected,
  );
});

test("tokens that cannot be read show a budget spent, but never that some is left", () => {
  const top = new History().dispatch("top", { maxTokens: 10 }).get("top");
  const counts = (input) => ({ input, output: 1, cacheRead: 1, cacheWrite: 1 });
  const standing = (tokens) => budgetStanding(top, { tokens, cost: NO_COST }).is;
  const standings = [6, 7].flatMap((input) => [
    standing({ is: "known", ...counts(input) }),
    standing({ is: "unknown", unknownSessions: 1, atLeast: counts(input) }),
  ]);
  expect(standings).toEqual(["within", "unknown", "spent", "spent"]);
});
