import { join } from "node:path";
import { quoteWord } from "@bestir/core";

/** Who must hear from whom. The tally is checked against this. */
export const CHILDREN_OF: Readonly<Record<string, readonly string[]>> = {
  release: ["backend", "docs", "changelog"],
  backend: ["unit-tests", "migration"],
};

/** The file whose creation lets that worker finish. */
export function gateOf(folder: string, worker: string): string {
  return join(folder, `${worker}.go`);
}

/** A shell command that ends once that gate is open. */
export function untilOpen(folder: string, worker: string): string {
  return `until [ -e ${quoteWord(gateOf(folder, worker))} ]; do sleep 0.05; done`;
}

/** The top supervisor's script. Each worker stays busy until the demo opens its gate. */
export function releaseScript(folder: string): string {
  const work = (worker: string): string => untilOpen(folder, worker);
  return `Ship version 2.0.
dispatch backend
  Build the API.
  dispatch unit-tests exec
    ${work("unit-tests")}; echo "214 tests passed"
  dispatch migration
    Migrate the schema.
    $ ${work("migration")}
    report done Added two columns and an index.
  wait 2
  report done The API is built and tested.
dispatch docs
  Write the upgrade guide.
  $ ${work("docs")}
  report done The upgrade guide is written.
dispatch changelog
  List what changed.
  $ ${work("changelog")}
  report done Twelve entries.
wait 3
report done Version 2.0 is ready.`;
}
