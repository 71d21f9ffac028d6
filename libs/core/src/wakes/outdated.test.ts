import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { step } from "../steps/step.testlib.ts";
import { nextTurn } from "./turn.ts";

const atDialog = (child) =>
  family(child).report("child", "blocked", "", { id: "dialog-1", by: "runner" });
const lift = (history) => history.write("child", { type: "unblock", report: "dialog-1" });

test.each([
  ["its outcome", (history) => history.report("child", "failed").route()],
  ["a done that is still being checked", (history) => history.report("child", "done")],
  ["an abort", (history) => history.abort("child")],
  [
    "a follow-up",
    (history) => history.send("child").attempt("child", ["child-2"]).receipt("child").route(),
  ],
  ["the end of its dialog", lift],
])("a child's blocked is neither minted nor sent after %s", (_, outdate) => {
  const child = { checks: ["git:clean"] };
  expect(outdate(atDialog(child)).route().wakes("parent")[0]).toMatch(/^blocked: /);

  const queued = atDialog(child).route();
  expect(nextTurn(queued.get("parent"))).toEqual(["dialog-1-blocked"]);
  outdate(queued);
  expect(nextTurn(queued.get("parent"))).not.toContain("dialog-1-blocked");
  expect(step(queued).entry).toMatchObject({ state: "suppressed", messages: ["dialog-1-blocked"] });
});

test("a block that a repeat was suppressed for is still sent, and so is one after a done", () => {
  const repeated = lift(atDialog().report("child", "blocked").route());
  expect(nextTurn(repeated.get("parent"))).toEqual(["dialog-1-blocked"]);
  const checking = family({ checks: ["git:clean"] }).report("child", "done");
  expect(checking.report("child", "blocked").route().wakes("parent")).toEqual(["blocked"]);
});

test("a refused done is not told to a session whose item has ended since, if it is reopened", () => {
  const history = family().report("parent", "done").route();
  expect(nextTurn(history.get("parent"))).toEqual(["r1-refused"]);
  history.report("parent", "failed").route().send("parent");
  expect(nextTurn(history.get("parent"))).toEqual(["parent-2"]);
});
