import { expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { inboxOf } from "../views/inbox.ts";
import { FAULTS_IN_A_ROW_MAX } from "./faults.ts";
import { HOUR_MS, POLICY, step } from "./step.testlib.ts";

const ending = (turnEnd) => ({ record: { found: null, midTurn: false, turnEnd } });
const cutBy = (fault) => ending({ text: "API Error", byModel: false, fault });
const OUTAGE = cutBy({ kind: "outage" });

/** A supervisor whose turn met a usage limit that lifts in an hour. */
function limited() {
  const history = family();
  const observed = cutBy({ kind: "usage-limit", resetAt: history.now + HOUR_MS });
  return { history: history.add(step(history, observed).entry), observed };
}

test.each([
  ["alive", "send"],
  ["killed", "launch"],
])("a usage limit holds news until the reset, and costs no revival (%s)", (process, resume) => {
  const { history, observed } = limited();
  if (process === "killed") history.exit("parent");
  history.report("child", "done").route().now += HOUR_MS;
  expect(step(history, { ...observed, unchangedMs: HOUR_MS }).do).toBe("rest");
  history.now += POLICY.apiRetryMs;
  expect(step(history, observed)).toMatchObject({
    do: resume,
    messages: ["reset-fault-1", "child-1-done"],
  });
});

test("a person's follow-up does not wait for the reset", () => {
  const { history, observed } = limited();
  expect(step(history.send("parent"), observed).messages).toContain("parent-2");
});

test("an agent that went on by itself is not told to", () => {
  const { history } = limited();
  const wentOn = ending({ text: "Fine.", byModel: true });
  history.add(step(history, wentOn).entry).now += 2 * HOUR_MS;
  expect(step(history, wentOn).do).toBe("rest");
});

test("an agent that a person quit during the wait is blocked, not resumed", () => {
  const { history } = limited();
  const exit = { terminal: "t1", code: 0, signal: null, conversation: "c", midTurn: false };
  history.write("parent", { type: "exit", ...exit }).now += 2 * HOUR_MS;
  history.add(step(history).entry);
  expect(history.entries.at(-1)).toMatchObject({ kind: "blocked" });
  expect(step(history).do).toBe("rest");
});

test("an outage is tried less and less often, and in the end is a block", () => {
  const history = new History().running("parent");
  const delays = [];
  for (let tries = 0; tries < FAULTS_IN_A_ROW_MAX; tries++) {
    const { entry } = step(history, OUTAGE);
    delays.push((entry.resumeAt - history.now) / 1_000);
    history.add(entry).now = entry.resumeAt;
    history.attempt("parent", step(history, OUTAGE).messages).receipt("parent");
  }
  expect([...new Set(delays)]).toEqual([30, 60, 120, 240, 480, 960, 1_800]);
  expect(step(history, OUTAGE).entry).toMatchObject({ kind: "blocked" });
});

test("a refused login is one block, which reaches a person even below a parent", () => {
  const history = new History().running("top").running("parent", { parent: "top" });
  const refused = { ...cutBy({ kind: "auth" }), unchangedMs: POLICY.patienceMs };
  history.add(step(history, refused).entry).route();
  expect(step(history, refused).do).toBe("rest");
  expect(history.wakes("top")).toEqual(["blocked"]);
  expect(inboxOf(history.get("parent"))).toMatchObject([{ kind: "blocked" }]);
});

test("news that resumes a crashed turn says so too, and costs no revival", () => {
  const history = family().exit("parent", true).report("child", "done").route();
  expect(step(history)).toEqual({ do: "launch", messages: ["resume-t1", "child-1-done"] });
});
