import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { step } from "./step.testlib.ts";

const MINUTE_MS = 60_000;

/** Follows the steps for an agent that exits at once from every start, until it is reported on. */
function startUntilReported(lostRace) {
  const history = new History().dispatch("parent");
  const began = history.now;
  const exited = { exit: { code: 1, signal: null }, agent: null, lastWords: "ITS-WORDS", lostRace };
  for (;;) {
    const next = step(history, exited);
    if (next.do === "launch") history.attempt("parent", next.messages, "cold");
    else if (next.do === "rest" && next.forMs !== null) history.now += next.forMs;
    else if (next.entry.type !== "report") history.add(next.entry);
    else {
      const minutes = Math.floor((history.now - began) / MINUTE_MS);
      return { report: next.entry, starts: history.get("parent").attempts.length, minutes };
    }
  }
}

test.each([
  [undefined, 1, 0],
  ["no", 1, 0],
  ["perhaps", 5, 0],
  ["likely", 30, 7],
])(
  "lost race %s: fails in its own words after %i starts and %i minutes",
  (lostRace, starts, minutes) => {
    const report = { kind: "failed", text: expect.stringContaining("ITS-WORDS") };
    expect(startUntilReported(lostRace)).toMatchObject({ report, starts, minutes });
  },
);
