import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { step } from "../steps/step.testlib.ts";
import { nextTurn } from "./turn.ts";

const blocked = (child) => family(child).report("child", "blocked", "", { id: "stuck" });

test.each([
  ["its outcome", (history) => history.report("child", "failed").route()],
  ["a done that is still being checked", (history) => history.report("child", "done")],
  ["an abort", (history) => history.abort("child")],
  [
    "a follow-up",
    (history) => history.send("child").attempt("child", ["child-2"]).receipt("child").route(),
  ],
])("a child's blocked is neither minted nor sent after %s", (_, outdate) => {
  const child = { checks: ["git:clean"] };
  expect(outdate(blocked(child)).route().wakes("parent")[0]).toMatch(/^blocked: /);

  const queued = blocked(child).route();
  expect(nextTurn(queued.get("parent"))).toEqual(["stuck-blocked"]);
  outdate(queued);
  expect(nextTurn(queued.get("parent"))).not.toContain("stuck-blocked");
  expect(step(queued).entry).toMatchObject({ state: "suppressed", messages: ["stuck-blocked"] });
});

test("a dialog wakes nobody, and hides no block behind it, and nor does a done that is being checked", () => {
  const atDialog = family().report("child", "blocked", "", { id: "dialog-1", by: "runner" });
  expect(atDialog.report("child", "blocked").route().wakes("parent")).toEqual([
    "blocked: only a person can answer a dialog",
    "blocked",
  ]);
  const checking = family({ checks: ["git:clean"] }).report("child", "done");
  expect(checking.report("child", "blocked").route().wakes("parent")).toEqual(["blocked"]);
});

test("a refused done is not told to a session whose item has ended since, if it is reopened", () => {
  const history = family().report("parent", "done").route();
  expect(nextTurn(history.get("parent"))).toEqual(["r1-refused"]);
  history.report("parent", "failed").route().send("parent");
  expect(nextTurn(history.get("parent"))).toEqual(["parent-2"]);
});
