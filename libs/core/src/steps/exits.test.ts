import { DEFAULT_EXITS } from "@bestir/protocol";
import { describe, expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { abortForLifetime, abortForSuccessor, lifetimeLeftMs } from "../limits/limits.ts";
import { admitted, slotOf } from "../limits/slots.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { inboxOf } from "../views/inbox.ts";
import { HOUR_MS, POLICY, step } from "./step.testlib.ts";

const alone = (spec) => new History().running("parent", spec);
const outcomeAfter = (history, { entry }) => history.add(entry).route().get("parent").first.outcome;

test("a block that outlasts its grace fails, counted from its report and less any sleep", () => {
  const history = alone({ exits: { blockedMs: HOUR_MS } }).report("parent", "blocked", "No key.");
  const sleeps = [{ from: history.now + 1_000, to: history.now + 2 * HOUR_MS }];
  history.exit("parent").now += 2 * HOUR_MS;
  expect(step(history, { sleeps })).toEqual({ do: "rest", forMs: HOUR_MS - 1_000 });
  expect(outcomeAfter(history, step(history))).toMatchObject({
    kind: "failed",
    limit: "blocked",
    text: expect.stringContaining("No key."),
  });
});

describe("the idle limit", () => {
  test("ends an agent that a person left, and parking does not restart it", () => {
    const history = alone({ prompt: null });
    const exit = { type: "exit", terminal: "t1", code: 143, signal: null, conversation: "c" };
    const restingSince = history.now;
    history.now += DEFAULT_EXITS.idleMs - 1;
    history.write("parent", { ...exit, midTurn: false, restingSince });
    expect(step(history)).toEqual({ do: "rest", forMs: 1 });
    history.now++;
    expect(outcomeAfter(history, step(history))).toMatchObject({ kind: "skipped", limit: "idle" });
  });

  test.each([
    ["waits", family(), {}],
    ["has a person attached", alone(), { viewers: 1 }],
    ["is in a turn", alone(), { state: "thinking" }],
    ["cannot be seen", alone(), { agent: null }],
  ])("spares a session that %s", (_, history, observed) => {
    history.now += 2 * DEFAULT_EXITS.idleMs;
    expect(step(history, observed).do).toBe("rest");
  });
});

test("nudges in a row end at the ceiling, and real news starts their count again", () => {
  const history = alone({ exits: { nudges: 2 } });
  const rested = { unchangedMs: POLICY.patienceMs };
  const hear = (id) => history.attempt("parent", [id]).receipt("parent");
  hear("unanswered-1").answer("parent").send("parent");
  hear("parent-2").answer("parent").route();
  hear("gate-3");
  expect(step(history, rested).messages).toEqual(["unanswered-4"]);
  hear("unanswered-4").answer("parent");
  history.add(step(history, rested).entry).route();
  expect(history.get("parent").items[1].outcome).toMatchObject({ kind: "failed", limit: "nudges" });
});

test("the lifetime runs on through follow-ups, and starts again when a session is reopened", () => {
  const history = family({ exits: { lifetimeMs: HOUR_MS } });
  const leftMs = () => lifetimeLeftMs(history.get("child"), history.now, []);
  history.now += HOUR_MS;
  history.send("child");
  expect(leftMs()).toBe(0);
  history.add(abortForLifetime(history.get("child"), history.now)).route();
  expect(history.outcomes("child")).toEqual(["superseded", "failed"]);
  expect(history.wakes("parent")).toEqual(["failed"]);
  history.send("child");
  expect(leftMs()).toBe(HOUR_MS);
});

test.each([{ parent: "plan" }, { after: ["plan"] }])(
  "a task that waits its turn (%o) has its whole lifetime from its start",
  (place) => {
    const history = family();
    const { spec } = history.get("parent");
    const plan = { parallel: 1, shared: "", kinds: [], tasks: [] };
    history.write("plan", { type: "dispatch", prompt: null, from: null, spec, plan });
    history.dispatch("task", { ...place, exits: { lifetimeMs: HOUR_MS } });
    const leftMs = () => lifetimeLeftMs(history.get("task"), history.now, []);
    history.now += 5 * HOUR_MS;
    expect(leftMs()).toBeGreaterThan(HOUR_MS);
    history.attempt("task", ["task-1"], "cold");
    history.now += HOUR_MS / 2;
    expect(leftMs()).toBe(HOUR_MS / 2);
  },
);

test("a session that is superseded wakes nobody, and its parent waits for the successor alone", () => {
  const history = family().running("next", { parent: "parent", supersedes: "child" });
  history.add(abortForSuccessor(history.get("child"), history.now)).route();
  expect(abortForSuccessor(history.get("child"), history.now)).toBe(null);
  expect([history.outcomes("child"), history.wakes("parent")]).toEqual([["superseded"], []]);
  history.report("next", "skipped").route();
  expect(isWaiting(history.get("parent"))).toBe(false);
});

test("a session that is superseded leaves no question open, and can still fail in plain sight", () => {
  const on = { kind: "answer", text: "Which?", choices: [] };
  const history = alone().write("parent", { type: "wait", id: "q", on, deadline: 2 * HOUR_MS });
  const old = history.get("parent");
  const inbox = () => inboxOf(old).map(({ kind }) => kind);
  expect(inbox()).toEqual(["question"]);
  history.running("next", { supersedes: "parent" });
  history.add(abortForSuccessor(old, history.now)).route();
  expect([inbox(), isWaiting(old)]).toEqual([[], false]);
  history.send("parent").report("parent", "failed", "", { item: "parent-2" }).route();
  expect(inbox()).toEqual(["failure"]);
});

describe("a launch that is stored just after an abort", () => {
  test.each([
    ["its task", new History().dispatch("parent", { agent: "exec" }), "parent-1"],
    ["news", family().exit("parent").report("child", "done").route(), "child-1-done"],
  ])("is ended, if it brings %s", (_, history, message) => {
    history.abort("parent").attempt("parent", [message], "cold").receipt("parent").route();
    const ended = { do: "end", reason: "aborted" };
    expect(step(history, { state: "thinking" })).toMatchObject(ended);
    expect(step(history, { illegible: "A new form." })).toMatchObject(ended);
  });

  test.each([
    ["parent-1", "end"],
    ["parent-2", "watch"],
  ])("and a follow-up is spared only if it is for that (%s)", (item, next) => {
    const history = new History().dispatch("parent").abort("parent").route().send("parent");
    expect(step(history.attempt("parent", [item], "cold"), { state: "thinking" }).do).toBe(next);
  });
});

test("only a finished session is swept, once for each time that it ran", () => {
  const history = family().exit("parent");
  expect(step(history).do).toBe("rest");
  const sweep = step(history.abort("parent").route());
  expect(sweep.do).toBe("sweep");
  expect(step(history.add(sweep.entry))).toEqual({ do: "rest", forMs: null });
});

test("under a cap the line goes by dispatch, and a supervisor that waits has no slot", () => {
  const history = family().dispatch("first", { parent: "parent" }).dispatch("second");
  const line = (cap) => {
    const sessions = [...history.ledger.sessions.values()].reverse().filter(slotOf);
    return [...admitted(new Map(sessions.map((one) => [one.id, slotOf(one)])), cap)];
  };
  expect([line(1), line(2), line(3)]).toEqual([[], ["first"], ["first", "second"]]);
  history.report("child", "blocked");
  expect(line(1)).toEqual(["first"]);
});
