import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { conversationsOf, sessionFacts, wakeFacts } from "./facts.ts";

const factsOf = ({ ledger }) =>
  ledger.wakes.map((wake) => wakeFacts(ledger, ledger.sessions.get(wake.session), wake));

test.each(["done", "blocked"])("the latency of %s runs from report to receipt", (kind) => {
  const fleet = family().report("child", kind);
  fleet.now += 30;
  fleet.route().attempt("parent", [fleet.ledger.wakes[0].id]);
  expect(factsOf(fleet)).toMatchObject([{ latencyMs: null, via: null }]);
  fleet.now += 12;
  expect(factsOf(fleet.receipt("parent"))).toMatchObject([{ latencyMs: 42, via: "warm" }]);
});

test("only a suppressed pending is a suppressed relay", () => {
  const fleet = family({ subscribe: "everything" });
  for (const kind of ["pending", "pending", "skipped"]) fleet.report("child", kind).route();
  expect(factsOf(fleet).map((wake) => wake.suppressedRelay)).toEqual([false, true, false]);
});

test("gate turns and nudges count once they have reached the agent", () => {
  const fleet = family().attempt("child", ["gate-a"]).miss("child");
  for (const id of ["gate-a", "challenge-a", "resume-a", "stall-a", "unanswered-a"]) {
    fleet.attempt("child", [id]).receipt("child");
  }
  expect(sessionFacts(fleet.get("child"))).toMatchObject({ gateTurns: 2, nudges: 3 });
});

test("a session's conversations include those from before a /clear", () => {
  const fleet = family().attempt("child", ["x"]);
  fleet.write("child", { type: "receipt", attempt: 2, conversation: "new" });
  expect(conversationsOf(fleet.get("child"))).toEqual(["c", "new"]);
});
