import { expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { affectedBy } from "../sessions/waiting.ts";
import { settlementOf } from "./waits.ts";

const arm = (history, on) => history.write("parent", { type: "wait", id: "w", on, deadline: 9e15 });
const headline = (history) => {
  const parent = history.get("parent");
  return settlementOf(parent, parent.waits[0], null, history.now)?.headline ?? null;
};
const OTHER = { kind: "session", id: "other" };

test("a wait for a session is met by its first end, however late anybody looks", () => {
  const history = arm(family().running("other"), OTHER);
  expect(affectedBy(history.get("other"))).toContain("parent");
  expect(headline(history)).toBeNull();
  history.report("other", "failed").route().send("other");
  expect(headline(history)).toContain("ended as failed");
  history.report("other", "done", "", { item: "other-2" }).route();
  expect(headline(history)).toContain("ended as failed");
});

test("an end from before the wait counts only if the session had not been reopened", () => {
  const ended = () => family().running("other").report("other", "done").route();
  expect(headline(arm(ended(), OTHER).send("other"))).toContain("ended as done");
  expect(headline(arm(ended().send("other"), OTHER))).toBeNull();
});

test("a session that has a follow-up queued behind its outcome has not ended", () => {
  const history = arm(family().running("other"), OTHER).send("other");
  expect(headline(history.report("other", "done").route())).toBeNull();
});

test("await --all is met once no child is at work, even if one is reopened before anybody looks", () => {
  const history = arm(family(), { kind: "children" }).running("late", { parent: "parent" });
  expect(headline(history.report("child", "done").route())).toBeNull();
  expect(headline(history.report("late", "done").route().send("child"))).toContain("finished");
});
