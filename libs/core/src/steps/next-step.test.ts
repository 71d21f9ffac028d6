import { describe, expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { HOUR_MS, POLICY, step } from "./step.testlib.ts";

const WAKE = "child-1-done";
const withNews = () => family().report("child", "done").route();

test("a waiting session is neither asked, nor timed, nor launched", () => {
  const long = { unchangedMs: 300_000, silentMs: 9 * HOUR_MS };
  expect(step(family(), long).do).toBe("rest");
  expect(step(family(), { ...long, state: "thinking" }).do).toBe("rest");
  const parked = family().exit("parent");
  parked.now += 9 * HOUR_MS;
  expect(step(parked)).toEqual({ do: "rest", forMs: null });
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

  test.each(["thinking", "running_background"])(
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

test("a launch that never happened costs no try, and leaves no files", () => {
  const history = new History().dispatch("parent").attempt("parent", ["parent-1"], "cold");
  expect(step(history, { terminal: null }).entry).toMatchObject({ type: "miss", counts: false });
  history.add(step(history, { terminal: null }).entry);
  expect(step(history, { terminal: null })).toMatchObject({
    do: "abandon",
    exit: { terminal: "t1" },
  });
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

test("an idle session is parked after its time, unless someone or something is using it", () => {
  const long = { unchangedMs: HOUR_MS };
  expect(step(family(), long)).toMatchObject({ do: "end", orphans: false });
  expect(step(family(), { ...long, viewers: 1 }).do).toBe("rest");
  expect(step(family(), { ...long, state: "running_background" }).do).toBe("rest");
});

test("a supervisor that dies in mid-turn is revived, although its child may never have news", () => {
  const history = family().exit("parent", true);
  expect(step(history)).toEqual({ do: "rest", forMs: POLICY.patienceMs });
  history.now += POLICY.patienceMs;
  expect(step(history).do).toBe("revive");
});

test("a follow-up too long to go in warm costs no background task, and holds up no wake", () => {
  const history = withNews().send("parent", "x".repeat(50_000));
  expect(step(history).do).toBe("end");
  expect(step(history, { state: "running_background" })).toMatchObject({ messages: [WAKE] });
});

describe("the gate", () => {
  const alone = () => new History().running("parent");
  const rested = { unchangedMs: POLICY.gateDelayMs };
  const saying = (text, toolCalls = 1) => ({
    record: { found: null, midTurn: false, turnEnd: { text, byModel: true }, toolCalls },
  });

  test("asks once, then blocks with the last message", () => {
    const history = alone();
    expect(step(history, rested)).toMatchObject({ do: "send", messages: ["gate-1"] });
    history.attempt("parent", ["gate-1"]).receipt("parent").answer("parent");
    const { entry } = step(history, { ...rested, ...saying("Lovely weather.") });
    expect(entry).toMatchObject({ kind: "blocked", text: expect.stringContaining("Lovely") });
    expect(step(history.add(entry), rested).do).toBe("rest");
  });

  test.each([
    ["a report", alone().report("parent", "blocked"), {}],
    ["a live child", family(), {}],
    [
      "a wait",
      alone().write("parent", {
        type: "wait",
        id: "w",
        on: { kind: "time", at: 9e15 },
        deadline: 9e15,
      }),
      {},
    ],
    ["a background task", alone(), { state: "running_background" }],
    ["a person", alone(), { viewers: 1 }],
  ])("does not ask when %s explains the stop", (_, history, observed) => {
    expect(step(history, { ...rested, ...observed }).do).toBe("rest");
  });

  test("takes a marker as the report, before the next turn can bury it", () => {
    const { entry } = step(alone().send("parent"), saying("FAILED: no disk"));
    expect(entry).toMatchObject({
      type: "report",
      item: "parent-1",
      kind: "failed",
      text: "no disk",
    });
  });

  test("takes no done from an agent whose own job is still running", () => {
    expect(step(alone(), { ...saying("[done]"), state: "running_background" }).do).toBe("rest");
  });

  test("lets no marker overrule a blocked that was reported in the same turn", () => {
    expect(step(alone().report("parent", "blocked"), saying("Done: told them")).do).toBe("rest");
  });

  test("tells the parent of a background task that never ends", () => {
    const observed = {
      ...saying("DONE: it is up"),
      state: "running_background",
      unchangedMs: HOUR_MS,
    };
    expect(step(alone(), observed).entry).toMatchObject({
      kind: "blocked",
      text: expect.stringContaining("it is up"),
    });
  });

  test("challenges a done with no tool call once", () => {
    const history = alone();
    const { messages } = step(history, saying("[done]", 0));
    expect(messages).toEqual(["challenge-parent-1"]);
    history.attempt("parent", messages).receipt("parent").answer("parent");
    expect(step(history, saying("[done]", 0)).entry).toMatchObject({ kind: "done" });
  });
});

test("the stall timer spares a session that is blocked, watched or not to be seen", () => {
  const alone = () => new History().running("parent");
  const silent = { state: "thinking", silentMs: HOUR_MS };
  expect(step(alone(), silent).entry).toMatchObject({ type: "stall" });
  expect(step(alone().report("parent", "blocked"), silent).do).toBe("rest");
  expect(step(alone(), { ...silent, viewers: 1 }).do).toBe("rest");
  expect(step(alone(), { ...silent, agent: null }).do).toBe("rest");
});

test("an agent that hangs after its last word does not keep a follow-up out", () => {
  const silent = { state: "thinking", silentMs: HOUR_MS };
  const after = (kind) =>
    new History().running("parent").report("parent", kind).route().send("parent");
  expect(step(after("done"), silent).do).toBe("end");
  expect(step(after("blocked"), silent).entry).toMatchObject({ type: "stall" });
});

describe("a session whose only child is blocked, and unanswered", () => {
  function stuck(agent, id = "r") {
    const history = family({}, { agent }).report("child", "blocked", "", { id }).route();
    if (agent !== "exec")
      history
        .attempt("parent", [`${id}-blocked`])
        .receipt("parent")
        .answer("parent");
    return history;
  }

  test.each(["claude", "exec"])("is blocked itself after the grace, once (%s)", (agent) => {
    const history = stuck(agent);
    expect(step(history).do).toBe("rest");
    history.now += POLICY.waitGraceMs;
    const { entry } = step(history);
    expect(entry).toMatchObject({ kind: "blocked", text: expect.stringContaining('"child"') });
    expect(step(history.add(entry)).do).toBe("rest");
  });

  test("is not, if the child waits for a person, or has an answer on its way", () => {
    for (const history of [stuck("claude", "dialog-1"), stuck("claude").send("child")]) {
      history.now += HOUR_MS;
      expect(step(history).do).toBe("rest");
    }
  });
});

test("a result for a session that the runner gave up is kept as dead, for when it is reopened", () => {
  const history = family().exit("parent").report("parent", "failed", "", { by: "runner" }).route();
  const { entry } = step(history.report("child", "done").route());
  expect(entry).toMatchObject({ type: "drop", state: "dead", messages: [WAKE] });
  history
    .add(entry)
    .write("parent", { type: "dispatch", prompt: "on", from: null, retry: [WAKE] }, "parent-2");
  expect(step(history)).toEqual({ do: "launch", messages: [WAKE, "parent-2"] });
});
