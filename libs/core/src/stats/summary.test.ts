import { expect, test } from "vitest";
import { NO_COST } from "./cost.ts";
import { summarise } from "./summary.ts";

const counts = (n) => ({ input: n, output: 2 * n, cacheRead: 3 * n, cacheWrite: 4 * n });
const known = (n) => ({ is: "known", ...counts(n) });
const session = (id, parent, tokens, effects = []) => ({
  ...{ id, name: id, parent, tokens, effects },
  ...{ gateTurns: 1, nudges: 0, cost: NO_COST },
});
const wake = (id, fields) => ({
  ...{ id, session: "top", about: { id: "a", name: "a" }, kind: "done", state: "answered" },
  ...{ via: "warm", reason: null, suppressedRelay: false, latencyMs: 1, ...fields },
});

test("an unknown session makes a floor of each tree that holds it, and of no other", () => {
  const { sessions, tokens, gateTurns } = summarise(
    [
      session("top", null, known(1)),
      session("a", "top", known(10)),
      session("b", "top", { is: "none" }),
      session("below-a", "a", known(100)),
      session("below-b", "b", { is: "unknown", reason: "gone" }),
      session("command", null, { is: "none" }),
    ],
    [],
  );
  const floor = (n) => ({ is: "unknown", unknownSessions: 1, atLeast: counts(n) });
  const trees = [floor(111), known(110), floor(0), known(100), floor(0), { is: "none" }];
  expect(sessions.map(({ treeTokens }) => treeTokens)).toEqual(trees);
  expect([tokens, gateTurns]).toEqual([floor(111), 6]);
});

test("the share that changed nothing leaves out what was not judged or not delivered", () => {
  const effects = [false, true, true, true].map((changed, n) => ({ wake: `w${n}`, changed }));
  const wakes = [0, 1, 2, 3, 4].map((n) => wake(`w${n}`));
  wakes.push(wake("w5", { state: "queued", via: null, latencyMs: null }));
  const { changedNothing } = summarise([session("top", null, known(1), effects)], wakes).wakes;
  expect(changedNothing).toEqual({ count: 1, of: 4, unknown: 1, share: 0.25 });
});

test("percentiles are measured values, and a path with no wakes has none", () => {
  const wakes = Array.from({ length: 200 }, (_, n) => wake(`w${n}`, { latencyMs: 200 - n }));
  const { paths } = summarise([], wakes);
  expect([paths.warm.latencyMs, paths.cold.latencyMs]).toEqual([{ p50: 100, p99: 198 }, null]);
});
