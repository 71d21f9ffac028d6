import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { awaitedBy, lastActivityOf } from "./sessions.ts";

test("a parent awaits a child until it has heard from it", () => {
  const history = family();
  expect(awaitedBy(history.get("parent"))).toBe("child");
  expect(awaitedBy(history.get("child"))).toBeNull();

  history.report("child", "done").route();
  expect(awaitedBy(history.get("parent"))).toBe("child");
  history.attempt("parent", [history.ledger.wakes[0].id]).receipt("parent");
  expect(awaitedBy(history.get("parent"))).toBeNull();
});

test("a report is activity, and the end of the process afterwards is not", () => {
  const history = family();
  history.now += 5;
  const reportedAt = history.now;
  history.report("child", "done").route();
  history.now += 60_000;
  history.answer("child").exit("child");
  expect(lastActivityOf(history.get("child"))).toBe(reportedAt);
});
