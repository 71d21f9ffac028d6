import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { afterFailedStart, nextScheduleStep, withPlan } from "./schedule.ts";

const plan = { cadence: { kind: "interval", everyMs: 100 }, addedAt: 0 };

/** A schedule that ticks at 100, 200 and so on. The run of tick 100 is the session `run-100`. */
class Scheduled extends History {
  schedule = withPlan(null, this.ledger, { change: "add", plan });

  stepAt(now) {
    this.now = now;
    return nextScheduleStep(this.schedule, this.ledger, now, (tick) => `run-${tick}`);
  }

  /** Does what a scheduler would, and gives the time that it then waits for. */
  reach(now) {
    for (let step = this.stepAt(now); ; step = this.stepAt(now)) {
      if (step.do === "wait") return step.until;
      if (step.do === "store") this.schedule = step.schedule;
      else this.running(step.session);
    }
  }

  get runs() {
    return [...this.ledger.sessions.keys()].filter((id) => id.startsWith("run-"));
  }
}

test("nothing starts before the tick, and one run starts at it", () => {
  const fleet = new Scheduled();
  expect([fleet.reach(99), fleet.runs]).toEqual([100, []]);
  expect([fleet.reach(100), fleet.runs]).toEqual([200, ["run-100"]]);
});

test("many missed ticks make one run, and the next is on time", () => {
  const fleet = new Scheduled();
  expect(fleet.reach(5_050)).toBe(5_100);
  fleet.report("run-100", "done").route();
  expect([fleet.reach(5_099), fleet.runs]).toEqual([5_100, ["run-100"]]);
});

test("a tick that meets an unfinished run is skipped, and is not made up for", () => {
  const fleet = new Scheduled();
  fleet.reach(100);
  fleet.reach(200);
  expect(fleet.schedule.missed).toMatchObject({ tick: 200 });
  fleet.report("run-100", "done").route().reach(250);
  fleet.reach(300);
  expect([fleet.runs, fleet.schedule.missed]).toEqual([["run-100", "run-300"], null]);
});

test("a run that has failed is unfinished for as long as its child is", () => {
  const fleet = new Scheduled();
  fleet.reach(100);
  fleet.running("child", { parent: "run-100" }).report("run-100", "failed").route().reach(200);
  expect(fleet.schedule.missed.reason).toContain('"child"');
  fleet.report("child", "done").route().reach(300);
  expect(fleet.runs).toEqual(["run-100", "run-300"]);
});

test("a clock that is set back repeats no tick", () => {
  const fleet = new Scheduled();
  fleet.schedule = fleet.stepAt(100).schedule;
  expect(fleet.reach(20)).toBe(200);
});

test("a run that was dispatched just before a long outage does not stand for the outage", () => {
  const fleet = new Scheduled();
  fleet.schedule = fleet.stepAt(100).schedule;
  fleet.running("run-100").report("run-100", "done").route().reach(950);
  expect(fleet.runs).toEqual(["run-100", "run-200"]);
});

test("a refusal costs the tick, and a passing fault does not", () => {
  const fleet = new Scheduled();
  const claimed = fleet.stepAt(100).schedule;
  const silent = { reason: "silent", refused: false };
  fleet.schedule = afterFailedStart(claimed, silent, 110);
  expect(fleet.stepAt(950)).toMatchObject({ do: "start", session: "run-100" });
  expect(afterFailedStart(fleet.schedule, silent, 950)).toBe(fleet.schedule);

  fleet.schedule = afterFailedStart(claimed, { reason: "no folder", refused: true }, 110);
  expect(fleet.stepAt(110)).toEqual({ do: "wait", until: 200 });
});

test("a namesake does not overlap a run that started as its schedule was removed", () => {
  const fleet = new Scheduled();
  const claimed = fleet.stepAt(100).schedule;
  fleet.running("run-100");
  fleet.schedule = withPlan(claimed, fleet.ledger, { change: "remove", plan: null });
  expect(fleet.reach(150)).toBeNull();
  const anew = { change: "again", plan: { ...plan, addedAt: 150 } };
  fleet.schedule = withPlan(fleet.schedule, fleet.ledger, anew);
  expect([fleet.reach(250), fleet.runs]).toEqual([350, ["run-100"]]);
});
