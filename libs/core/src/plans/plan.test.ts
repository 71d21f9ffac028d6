import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";

test.for([
  { hasLanded: false, outcomes: ["superseded", null] },
  { hasLanded: true, outcomes: ["failed"] },
])("a task that fails is retried unless its work has landed: $hasLanded", (row) => {
  const history = new History().running("task", { retries: 1, checks: ["cmd:true"] });
  history.report("task", "done", "", { id: "early" }).report("task", "failed");
  if (row.hasLanded) history.write("task", { type: "landed", report: "early", commit: "c" });
  expect(history.route().outcomes("task")).toEqual(row.outcomes);
});
