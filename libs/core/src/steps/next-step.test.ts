import { describe, expect, test } from "vitest";
import { family, History } from "../history.testlib.ts";
import { nextStep } from "./next-step.ts";

const WAKE = "child-1-done";
const HOUR_MS = 3_600_000;
const withNews = () => family().report("child", "done").route();

/** The next step for the parent, whose agent has been in `state` since before anything was sent. */
function step(history, { state = "waiting", since = 0, viewers = 0, exit = null, ...sight } = {}) {
  const { launch } = history.get("parent");
  const terminal = launch?.exit === null ? { id: launch.terminal, pid: 7, viewers, exit } : null;
  const seen = {
    now: history.now,
    terminal,
    agent: { state, since, conversation: "c" },
    unchangedMs: 0,
    dialog: null,
    letter: null,
    lastWords: "",
    record: { found: null, midTurn: false },
    ...sight,
  };
  return nextStep(history.get("parent"), seen, { patienceMs: 15_000, lingerMs: 600_000 });
}

test("a waiting session costs no look at all", () => {
  expect(step(family())).toEqual({ do: "rest", forMs: null });
  expect(step(family().exit("parent"))).toEqual({ do: "rest", forMs: null });
});

test.each([
  ["waiting", "send"],
  ["running_background", "send"],
  ["thinking", "watch"],
  ["awaiting_user", "watch"],
])("a wake for an agent that is %s: %s", (state, expected) => {
  expect(step(withNews(), { state }).do).toBe(expected);
});

describe("a warm attempt with no receipt", () => {
  const sent = () => withNews().attempt("parent", [WAKE]);
  const stale = { letter: "taken", unchangedMs: HOUR_MS };

  test("is posted by whichever runner finds it unsent", () => {
    expect(step(sent(), { letter: "unsent" }).do).toBe("post");
  });

  test.each(["thinking", "awaiting_user", "running_background"])(
    "is left alone for as long as the agent is %s",
    (state) => expect(step(sent(), { ...stale, state }).do).toBe("watch"),
  );

  test("has missed once the agent has since gone idle, and stayed so", () => {
    const since = sent().now + 1;
    expect(step(sent(), { ...stale, since, unchangedMs: 100 }).do).toBe("watch");
    expect(step(sent(), { ...stale, since }).entry.type).toBe("miss");
  });

  test("is not sent again to an agent that never stirred: that process is ended first", () => {
    expect(step(sent(), stale).do).toBe("end");
    expect(step(sent(), { ...stale, viewers: 1 }).do).toBe("watch");
  });

  test("is looked for in the record of a dead process before it counts as missed", () => {
    const exit = { code: null, signal: 9 };
    const record = { found: { conversation: "c", answered: false }, midTurn: true };
    expect(step(sent(), { exit, record }).entry.type).toBe("receipt");
    expect(step(sent(), { exit }).entry.type).toBe("miss");
  });
});

test("a wake that was recorded and not answered is followed by a nudge, not a copy", () => {
  const history = withNews().attempt("parent", [WAKE]).receipt("parent").exit("parent", true);
  expect(step(history)).toEqual({ do: "revive", messages: ["resume-t1"] });
  history.attempt("parent", ["resume-t1"], "cold").miss("parent").exit("parent");
  expect(step(history)).toEqual({ do: "launch", messages: ["resume-t1"] });
});

test("a launch that never happened costs no try", () => {
  const history = new History().dispatch("parent").attempt("parent", ["parent-1"], "cold");
  expect(step(history, { terminal: null }).entry).toMatchObject({ type: "miss", counts: false });
});

test("resumes that keep missing back off, then fail the item and leave the wake dead", () => {
  const history = withNews().exit("parent");
  const delays = [];
  for (let tries = 0; tries < 5; tries++) {
    delays.push(step(history).forMs ?? 0);
    history.now += delays.at(-1);
    expect(step(history)).toEqual({ do: "launch", messages: [WAKE] });
    history.attempt("parent", [WAKE], "cold").miss("parent").exit("parent");
  }
  expect(delays).toEqual([0, 0, 1_000, 4_000, 16_000]);
  expect(step(history).entry).toMatchObject({ type: "report", kind: "failed" });
  history.add(step(history).entry);
  expect(step(history).entry).toMatchObject({ type: "drop", state: "dead", messages: [WAKE] });
});

test("a wake for a session that has ended launches nothing", () => {
  const history = withNews().report("parent", "failed").route().exit("parent");
  expect(step(history).entry).toMatchObject({ type: "drop", state: "suppressed" });
});

test("a finished session keeps its process only for a while, unless someone is using it", () => {
  const history = new History().running("parent").report("parent", "done").route();
  expect(step(history)).toEqual({ do: "rest", forMs: 600_000 });
  history.now += HOUR_MS;
  expect(step(history).do).toBe("end");
  expect(step(history, { viewers: 1 }).do).toBe("rest");
  expect(step(history, { state: "running_background" }).do).toBe("rest");
});
