import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { Ledger } from "../ledger/ledger.ts";
import { nextRuling } from "../sessions/outcomes.ts";
import { wakesDue } from "./wakes.ts";

test("each item wakes once, and blocked has a key of its own", () => {
  const history = family().report("child", "blocked").route().report("child", "done").route();
  history.send("child").attempt("child", ["child-2"]).receipt("child");
  for (const kind of ["done", "failed"]) history.report("child", kind, "", { item: "child-2" });
  expect(history.route().wakes("parent")).toEqual(["blocked", "done", "done"]);
});

test("blocked wakes again only after the child has heard something", () => {
  const history = family().report("child", "blocked").report("child", "blocked");
  history.attempt("child", ["a-wake"]).report("child", "blocked").receipt("child").route();
  const repeat = "blocked: the child was blocked already";
  expect(history.wakes("parent")).toEqual(["blocked", repeat, "blocked"]);
});

test("pending wakes only a parent that asked, and only with something new", () => {
  expect(family().report("child", "pending").route().wakes("parent")).toEqual([
    "pending: the parent asked for results only",
  ]);
  const history = family({ subscribe: "everything" });
  for (const text of ["step 1", "step 22", "testing"])
    history.report("child", "pending", text).route();
  history.running("leaf", { parent: "child" }).report("child", "pending", "waiting").route();
  expect(history.wakes("parent")).toEqual([
    "pending",
    "pending: it repeats the last one",
    "pending",
    "pending: the child is only waiting on its own children or waits",
  ]);
});

test("a pause is a relay even if the grandchild has finished by the time that it is read", () => {
  const history = family({ subscribe: "everything" }).running("leaf", { parent: "child" });
  history.report("child", "pending").report("leaf", "done").route();
  expect(history.wakes("parent")).toEqual([expect.stringContaining("only waiting")]);
});

test("a wait that ended with an earlier item silences no later pause", () => {
  const wait = { type: "wait", id: "w", on: { kind: "time", at: 9e15 }, deadline: 9e15 };
  const history = family({ subscribe: "everything" })
    .write("child", wait)
    .report("child", "done")
    .route();
  history.send("child").report("child", "pending", "half way", { item: "child-2" }).route();
  expect(history.wakes("parent")).toEqual(["done", "pending"]);
});

test("a finished parent hears only of a child that it started after finishing", () => {
  const history = family()
    .report("parent", "failed")
    .route()
    .running("later", { parent: "parent" });
  history.report("child", "done").report("later", "done").route();
  expect(history.wakes("parent")).toEqual(["done: the session has ended", "done"]);
});

test.each(["before", "after"])(
  "a replay that reads the wakes %s the items decides nothing",
  (order) => {
    const history = family().report("parent", "done").report("child", "pending").route();
    history.report("child", "skipped").send("parent").abort("parent").route();
    const ledger = new Ledger();
    const readWakes = () => history.ledger.wakes.map((wake) => ledger.applyWake(wake));
    if (order === "before") readWakes();
    for (const [index, entry] of history.entries.entries()) ledger.applyEntry(entry, index + 1);
    if (order === "after") readWakes();

    expect(ledger.wakes).toHaveLength(3);
    for (const session of ledger.sessions.values()) {
      expect(nextRuling(session, 0)).toBeNull();
      expect(wakesDue(session, 0)).toEqual([]);
    }
  },
);
