import { expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { refuseIfAdopted } from "../sessions/terms.ts";
import { inboxOf } from "../views/inbox.ts";

test.each([
  ["is at work", (history) => history, []],
  ["has failed", (history) => history.report("parent", "failed"), ["blocked", "failure"]],
  [
    "has detached it",
    (history) => history.report("parent", "done", "", { detach: true }),
    ["blocked", "failure"],
  ],
])("a child whose parent %s is in the inbox for: %j", (_, before, kinds) => {
  const history = before(family()).route();
  const after = (kind) => inboxOf(history.report("child", kind).route().get("child"));
  expect(["blocked", "failed"].flatMap(after).map(({ kind }) => kind)).toEqual(kinds);
});

test("a finished session is not reopened once its conversation has been adopted", () => {
  const history = new History().running("old").report("old", "done").route();
  history.dispatch("heir", { adopts: { terminal: "t", conversation: "c" } });
  expect(() => refuseIfAdopted(history.ledger, history.get("old"))).toThrow("bestir send heir");
  expect(() => refuseIfAdopted(history.ledger, history.get("heir"))).not.toThrow();
});
