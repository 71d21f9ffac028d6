import { describe, expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { nextRuling } from "./outcomes.ts";

test("the first final report is the outcome, and pauses are not final", () => {
  const history = new History().running("a");
  for (const kind of ["pending", "blocked", "failed", "done"]) history.report("a", kind);
  expect(history.route().outcomes("a")).toEqual(["failed"]);
});

describe("abort", () => {
  test("leaves a report that came first, and overrides one that came after", () => {
    const early = new History().running("a").report("a", "done").abort("a");
    const late = new History().running("a").abort("a").report("a", "done");
    expect([early, late].map((history) => history.route().outcomes("a"))).toEqual([
      ["done"],
      ["aborted"],
    ]);
  });

  test("is one wake however many follow-ups were queued, and spares a later one", () => {
    const history = family().send("child").send("child").abort("child").send("child").route();
    expect(history.outcomes("child")).toEqual(["superseded", "superseded", "aborted", null]);
    expect(history.wakes("parent")).toEqual(["aborted"]);
  });
});

test("a follow-up supersedes the open item when it is delivered, not when it is sent", () => {
  const history = family().send("child").attempt("child", ["child-2"]).route();
  expect(history.outcomes("child")).toEqual([null, null]);
  expect(history.receipt("child").route().outcomes("child")).toEqual(["superseded", null]);
  expect(history.wakes("parent")).toEqual([]);
});

describe("done, with a child", () => {
  const news = () => family().report("child", "done").route();

  test.each([
    ["that is still at work", () => family()],
    ["whose wake has not been sent", news],
    ["whose wake missed", () => news().attempt("parent", ["child-1-done"]).miss("parent")],
  ])("%s is refused, and the parent is told", (_, make) => {
    const history = make().report("parent", "done").route();
    expect(history.outcomes("parent")).toEqual([null]);
    expect(history.wakes("parent")).toContain("refused");
  });

  test("whose wake is on its way waits for the receipt", () => {
    const history = news().attempt("parent", ["child-1-done"]).report("parent", "done").route();
    expect([history.outcomes("parent"), history.wakes("parent")]).toEqual([[null], ["done"]]);
    expect(history.receipt("parent").route().outcomes("parent")).toEqual(["done"]);
  });

  test("that was heard only after the report is refused", () => {
    const history = news().report("parent", "done").attempt("parent", ["child-1-done"]);
    expect(history.receipt("parent").route().outcomes("parent")).toEqual([null]);
  });

  test("that skipped its task is accepted", () => {
    const history = family().report("child", "skipped").route().report("parent", "done").route();
    expect(history.outcomes("parent")).toEqual(["done"]);
  });

  test("unlike failed, which never waits", () => {
    expect(family().report("parent", "failed").route().outcomes("parent")).toEqual(["failed"]);
  });
});

test("a done that follows an abort counts for nothing, even if a second abort follows it", () => {
  const history = family().abort("child").report("child", "done").abort("child").route();
  expect(history.outcomes("child")).toEqual(["aborted"]);
});

test("an abort of a whole tree does not turn a done that came too soon into an outcome", () => {
  const history = family().report("parent", "done").abort("parent").abort("child");
  history.add(nextRuling(history.get("child"), 0));
  for (const wake of wakesDue(history.get("child"), 0)) history.ledger.applyWake(wake);
  expect(history.route().outcomes("parent")).toEqual(["aborted"]);
});
