import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { standingBlock } from "../sessions/session.ts";
import { planEntries } from "./plan.ts";

test.for([
  { hasLanded: false, outcomes: ["superseded", null] },
  { hasLanded: true, outcomes: ["failed"] },
])("a task that fails is retried unless its work has landed: $hasLanded", (row) => {
  const history = new History().running("task", { retries: 1, checks: ["cmd:true"] });
  history.report("task", "done", "", { id: "early" }).report("task", "failed");
  if (row.hasLanded) history.write("task", { type: "landed", report: "early", commit: "c" });
  expect(history.route().outcomes("task")).toEqual(row.outcomes);
});

test("a plan is blocked again when a task that a failure holds is reopened", () => {
  const { dispatch } = new History().dispatch("plan", { agent: "plan" }).get("plan").first;
  const plan = { parallel: 4, shared: "", kinds: [], tasks: [] };
  const history = new History().add({ ...dispatch, plan });
  const blockOf = () => {
    const due = () => planEntries(history.route().get("plan"), history.now);
    for (let [entry] = due(); entry; [entry] = due()) history.add(entry);
    return standingBlock(history.get("plan"))?.text;
  };
  history.running("first", { parent: "plan" }).running("other", { parent: "plan" });
  history.dispatch("second", { parent: "plan", after: ["first"] }).report("first", "failed");
  expect(blockOf()).toContain('It holds "second"');
  history.abort("second");
  expect(blockOf()).toBeUndefined();
  history.send("second");
  expect(blockOf()).toContain('It holds "second"');
});
