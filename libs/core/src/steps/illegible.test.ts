import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { statusOf } from "../sessions/status.ts";
import { nextStep } from "./next-step.ts";

const POLICY = { patienceMs: 15_000, parkAfterMs: 600_000, halt: "off" };
const sent = () => family().report("child", "done").route().attempt("parent", ["child-1-done"]);

/** The next step for a parent whose process has died. */
function step(history, seen) {
  const session = history.get("parent");
  const terminal = { id: session.launch.terminal, viewers: 0, exit: { code: null, signal: 9 } };
  const record = { found: null, midTurn: false };
  const observed = { now: history.now, sleeps: [], terminal, agent: null, lastWords: "", record };
  return nextStep(session, { ...observed, silentMs: 0, ...seen }, POLICY);
}

test("a record that cannot be read is no evidence that a wake was lost", () => {
  expect(step(sent()).entry.type).toBe("miss");
  expect(step(sent(), { illegible: "locked" }).do).toBe("rest");
});

test("if that lasts it is said once, and taken back when the record can be read", () => {
  const history = sent();
  const lasting = { illegible: "a new form", silentMs: POLICY.patienceMs };
  const { entry } = step(history, lasting);
  expect(entry).toMatchObject({ kind: "blocked", text: expect.stringContaining("a new form") });
  history.add(entry);
  expect(statusOf(history.get("parent"), { value: null })).toBe("unknown");
  expect(step(history, lasting).do).toBe("rest");
  expect(step(history).entry).toMatchObject({ type: "unblock", report: entry.id });
});
