import { expect, test } from "vitest";
import { faultOfCadence, tickAfter } from "./cadence.ts";

const cron = (expression, timezone = "UTC") => ({ kind: "cron", expression, timezone });

function ticks(cadence, from, count) {
  let time = Date.parse(from);
  return Array.from({ length: count }, () => {
    time = tickAfter(cadence, 0, time);
    return new Date(time).toISOString().slice(5, 16);
  });
}

test("an interval keeps to its origin, however late it is asked", () => {
  const cadence = { kind: "interval", everyMs: 1_000 };
  const next = [500, 1_499, 1_500, 9_750].map((time) => tickAfter(cadence, 500, time));
  expect(next).toEqual([1_500, 1_500, 2_500, 10_500]);
});

test("a time of day that the clocks skip ticks once, as they jump", () => {
  const nightly = cron("30 2 * * *", "Europe/Paris");
  const expected = ["03-27T01:30", "03-28T01:00", "03-29T00:30"];
  expect(ticks(nightly, "2027-03-27T00:00Z", 3)).toEqual(expected);
});

test("a time of day that the clocks repeat ticks once", () => {
  const nightly = cron("30 2 * * *", "Europe/Paris");
  expect(ticks(nightly, "2027-10-30T12:00Z", 2)).toEqual(["10-31T00:30", "11-01T01:30"]);
});

test("in a repeated hour, the next tick is never in the past", () => {
  const time = Date.parse("2027-10-31T01:10Z");
  for (const expression of ["30 2 * * *", "*/15 * * * *"]) {
    expect(tickAfter(cron(expression, "Europe/Paris"), 0, time)).toBeGreaterThan(time);
  }
});

test.each(["0 9 * * 1-5", "*/5 * * * *", "@daily", "0 0 29 2 *"])("%s is accepted", (text) => {
  expect(faultOfCadence(cron(text), 0)).toBeNull();
});

test.each([
  [cron(""), "is not cron"],
  [cron("* * * *"), "is not cron"],
  [cron("* * * * * *"), "is not cron"],
  [cron("@reboot"), "is not cron"],
  [cron("2099-01-01T00:00:00"), "is not cron"],
  [cron("0 0 30 2 *"), "never comes"],
  [cron("* * * * *", "Mars/Olympus"), "no time zone"],
])("%j is refused", (cadence, message) => {
  expect(faultOfCadence(cadence, 0)).toContain(message);
});
