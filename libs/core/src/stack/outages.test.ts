import { expect, test } from "vitest";
import {
  hangLimitMs,
  nextRestart,
  OUTAGES_KEPT_MAX,
  restartCanMend,
  withOutage,
} from "./outages.ts";

const outage = (at, rest = {}) => ({
  ...{ id: String(at), part: "nats", kind: "died", detail: "", at },
  ...{ endedAt: at + 1_000, restarts: 1, gaveUp: null, ...rest },
});
const series = (count, gapMs, rest) =>
  Array.from({ length: count }, (_, index) => outage(index * gapMs, rest));
const after = (outages, gapMs, rest) =>
  nextRestart(outages, outage(outages.at(-1).at + gapMs, { restarts: 0, endedAt: null, ...rest }));

test("restarts in a row wait longer each time, never 5 s, and end after ten", () => {
  const delays = [1, 2, 3, 5, 9].map((count) => after(series(count, 5_000), 5_000).afterMs);
  expect(delays).toEqual([250, 500, 1_000, 2_000, 3_000]);
  expect(after(series(10, 5_000), 5_000).gaveUp).toContain("Crash loop: 10 restarts");
  expect(nextRestart([], outage(0, { restarts: 10 })).gaveUp).toContain("Crash loop");
});

test("a minute of running, another part's trouble, or an up after giving up starts the count anew", () => {
  const loop = series(10, 5_000);
  expect(after(loop, 62_000)).toEqual({ afterMs: 0 });
  expect(after(loop, 5_000, { part: "services" })).toEqual({ afterMs: 0 });
  expect(after([...loop, outage(50_000, { gaveUp: "Crash loop" })], 5_000)).toEqual({ afterMs: 0 });
});

test("stuck services get three restarts, which do not count against a later crash", () => {
  const stuck = series(3, 180_000, { kind: "stuck" });
  expect(after(stuck.slice(0, 2), 180_000, { kind: "stuck" })).toEqual({ afterMs: 0 });
  expect(after(stuck, 180_000, { kind: "stuck" }).gaveUp).toContain("left running");
  expect(after(stuck, 5_000)).toEqual({ afterMs: 0 });
});

test("pty-host and a busy machine get longer to answer, within a bound", () => {
  const limits = [0, 3, 100].map((load) => hangLimitMs("nats", 10_000, load));
  expect(limits).toEqual([10_000, 30_000, 60_000]);
  expect(hangLimitMs("pty-host", 10_000, 0)).toBe(60_000);
});

test("the record keeps the latest outages", () => {
  const all = series(OUTAGES_KEPT_MAX + 5, 1);
  expect(all.reduce(withOutage, [])).toEqual(all.slice(5));
});

test("a stream that stands still or work that hangs is restarted, but no failure or slow checkout", () => {
  expect([restartCanMend("runner"), restartCanMend("fold", "running")]).toEqual([true, true]);
  expect([restartCanMend("runner", "running"), restartCanMend("fold", "failing")]).toEqual([
    false,
    false,
  ]);
});
