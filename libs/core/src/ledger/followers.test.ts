import { expect, test } from "vitest";
import { unmetDependencies } from "../plans/dependencies.ts";
import { History } from "./history.testlib.ts";
import { Ledger } from "./ledger.ts";

test("a dependency is met by its successor, even on a host that learnt of the successor first", () => {
  const history = new History().running("old").running("new", { supersedes: "old" });
  history
    .report("new", "done")
    .route()
    .dispatch("later", { after: ["old"] });
  const ledger = new Ledger();
  for (const id of ["new", "old", "later"]) {
    for (const [at, entry] of history.entries.entries()) {
      if (entry.session === id) ledger.applyEntry(entry, at + 1);
    }
  }
  expect(unmetDependencies(ledger.sessions.get("later"))).toEqual([]);
});
