import { expect, test } from "vitest";
import { costOfReplies } from "./prices.ts";

const tokens = { input: 100_000, output: 10_000, cacheRead: 50_000, cacheWrite: 0 };
const LISTED = "claude-haiku-4-5";

test("the agent's own figure comes first, then the user's price, then the list's", async () => {
  const cost = (reply, charges, prices) =>
    costOfReplies([{ model: LISTED, tokens, ...reply }], charges, new Map(prices));
  const mine = [[LISTED, { input: 10, output: 100 }]];
  // Its list price is $1 in, $5 out and $0.10 from the cache.
  expect((await cost({}, [], [])).costUsd).toBe(0.155);
  expect((await cost({}, [], mine)).costUsd).toBe(2.5);
  expect((await cost({ isCharged: true }, [{ model: LISTED, costUsd: 7 }], mine)).costUsd).toBe(7);
});

test("a model with no price makes the cost unknown, and never zero", async () => {
  const replies = [LISTED, "no-such-model"].map((model) => ({ model, tokens }));
  expect(await costOfReplies(replies, [], new Map())).toMatchObject({
    costUsd: null,
    atLeastUsd: 0.155,
    models: [{ costUsd: 0.155 }, { model: "no-such-model", costUsd: null }],
  });
});
