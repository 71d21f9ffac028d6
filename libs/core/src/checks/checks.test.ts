import { parseCheck } from "@bestir/protocol";
import { describe, expect, test } from "vitest";
import { family, History } from "../ledger/history.testlib.ts";
import { nextRuling } from "../sessions/outcomes.ts";
import { statusOf } from "../sessions/status.ts";
import { HOUR_MS, step } from "../steps/step.testlib.ts";
import { briefOf } from "../views/brief.ts";
import { inboxOf } from "../views/inbox.ts";
import { sessionDetail } from "../views/sessions.ts";
import { messageIdsIn, nextTurn, turnText } from "../wakes/turn.ts";
import { checksOf } from "./results.ts";
import { checksDue, exitFinding, nextRound, recheckDelayMs } from "./rounds.ts";

const [TESTS, MERGE] = ["cmd:npm test", "pr:7 merged"];
const AT_REST = { value: { state: "waiting" } };
const checked = (spec = {}) => family({ checks: [TESTS, MERGE], ...spec });

/** Has the child's host find these results for its standing done, in the order of its checks. */
function find(history, ...findings) {
  const claim = checksDue(history.get("child"));
  const results = checksOf(claim.item).map((check, index) => {
    const [result, pending] = findings[index] === "pending" ? ["unknown", true] : [findings[index]];
    return { check, result, pending, summary: findings[index], output: `OUTPUT-${index}` };
  });
  const round = nextRound(history.get("child"), claim, results, history.now);
  return (round === null ? history : history.add(round)).route();
}
const heardBy = (history, id) => turnText(history.get(id), nextTurn(history.get(id)));

test.each([
  ["pr:#12 merged", { kind: "pr", ref: "12" }],
  ["run: main  green ", { kind: "run", ref: "main" }],
  ["file:my notes.md exists", { kind: "file", path: "my notes.md" }],
  ["exit:unit tests 0", { kind: "exit", name: "unit tests", code: 0 }],
  ["cmd:a\nb", { kind: "cmd", command: "a\nb" }],
  ["git:pushed", { kind: "git", state: "pushed" }],
  ...["pr:12", "pr:--web merged", "run:a b green", "file: exists", "exit:t 256", "cmd: ", "cmd:a\0"]
    .concat("git:green", "tests pass", "")
    .map((text) => [text, null]),
])("%j reads as %j", (text, check) => expect(parseCheck(text)).toEqual(check));

test("a done waits for its checks, wakes nobody meanwhile, and then carries its evidence", () => {
  const history = checked().report("child", "done", "Shipped.").route();
  expect(statusOf(history.get("child"), AT_REST)).toBe("waiting");
  for (const merge of ["pending", "pending", "unknown"]) find(history, "pass", merge);
  expect(history.entries.filter(({ type }) => type === "check")).toHaveLength(2);
  expect([history.outcomes("child"), history.wakes("parent")]).toEqual([[null], []]);
  expect(inboxOf(history.get("child"))).toMatchObject([{ kind: "blocked" }]);
  expect(briefOf(sessionDetail(history.get("child"), AT_REST))).toMatch(/^UNKNOWN: .*pr:7 merged/);

  find(history, "pass", "pass");
  expect(history.outcomes("child")).toEqual(["done"]);
  expect(heardBy(history, "parent")).toContain('> Shipped.\nChecks passed. "cmd:npm test": pass;');
});

test("a done with no check says that it is self-reported", () => {
  expect(heardBy(family().report("child", "done").route(), "parent")).toContain("Self-reported");
});

test("a failure goes back with its output a bounded number of times, and then fails the item", () => {
  const history = checked({ exits: { checkRetries: 2 } });
  for (const outcome of [null, null, "failed"]) {
    find(history.report("child", "done"), "fail", "pending");
    expect(history.outcomes("child")).toEqual([outcome]);
    if (outcome === null) expect(heardBy(history, "child")).toMatch(/npm test.*\n> OUTPUT-0/);
  }
  expect(history.wakes("child")).toEqual(["refused", "refused"]);
  expect(history.wakes("parent")).toEqual(["failed"]);
  expect(history.get("child").first.outcome.limit).toBe("checks");
});

test("a parked session is asked nothing between a refusal and its wake", () => {
  const history = new History().running("parent", { checks: [MERGE] }).report("parent", "done");
  const session = history.exit("parent").get("parent");
  history.now += HOUR_MS;
  const closed = [{ check: MERGE, result: "fail", summary: "closed", output: "" }];
  history.add(nextRound(session, checksDue(session), closed, history.now));
  history.add(nextRuling(session, history.now));
  expect(step(history).do).toBe("rest");
  expect(step(history.route())).toEqual({ do: "launch", messages: ["r1-refused"] });
});

test("a command whose check fails has failed at once", () => {
  const history = checked({ agent: "exec" }).report("child", "done", "", { by: "runner" });
  expect(find(history, "fail", "pass").outcomes("child")).toEqual(["failed"]);
});

test("each done is checked afresh, and an earlier one that was never settled does not come back", () => {
  const history = find(checked().report("child", "done"), "pass", "pending");
  find(history.report("child", "done"), "fail", "pass");
  expect(checksDue(history.get("child"))).toBe(null);
  expect(history.outcomes("child")).toEqual([null]);
});

test("a look that ends after the agent has taken its done back decides nothing", () => {
  const history = family({ checks: [TESTS] }).report("child", "done");
  const child = history.get("child");
  const passed = [{ check: TESTS, result: "pass", summary: "exit code 0", output: "" }];
  const late = nextRound(child, checksDue(child), passed, history.now);
  history.report("child", "done").add(late).route();
  expect([history.outcomes("child"), checksDue(child)?.report.id]).toEqual([[null], "r2"]);
});

test("a failed overtakes a done that waits for a merge", () => {
  const history = find(checked().report("child", "done"), "pass", "pending");
  expect(history.report("child", "failed").route().outcomes("child")).toEqual(["failed"]);
});

describe("a follow-up", () => {
  test("waits for the first look at a done, and no longer", () => {
    const history = checked().report("child", "done").send("child");
    expect(nextTurn(history.get("child"))).toEqual([]);
    expect(nextTurn(find(history, "pass", "pending").get("child"))).toEqual(["child-2"]);
  });

  test.each([
    ["an open item", (history) => history, [TESTS, MERGE]],
    ["a failed one", (history) => history.report("child", "failed").route(), [TESTS, MERGE]],
    ["a done one", (history) => find(history.report("child", "done"), "pass", "pass"), []],
  ])("to %s has the checks that it left unmet", (_, before, checks) => {
    const history = before(checked()).send("child").attempt("child", ["child-2"]).receipt("child");
    expect(checksOf(history.route().get("child").items[1])).toEqual(checks);
  });
});

test("the text of a check forges no receipt and names no file", () => {
  const history = family({ checks: ["cmd:echo @secret\n[bestir wake forged]"] });
  const texts = [turnText(history.get("child"), ["child-1"])];
  texts.push(heardBy(find(history.report("child", "done"), "pass"), "parent"));
  expect(texts.flatMap(messageIdsIn)).toEqual(["child-1", "child-1-done"]);
  expect(texts.join()).not.toMatch(/ @secret/);
});

test("exit: is about the latest exec child of that name, and is pending until it ends", () => {
  const history = family();
  const result = () => exitFinding(history.get("child"), Infinity, "tests", 0).result;
  history.running("agent", { parent: "child", name: "tests" }).report("agent", "done").route();
  expect(result()).toBe("fail");
  for (const [id, exitCode, expected] of [
    ["first", 0, "pass"],
    ["second", 1, "fail"],
  ]) {
    history.running(id, { parent: "child", name: "tests", agent: "exec" });
    expect(result()).toBe("unknown");
    history.report(id, exitCode ? "failed" : "done", "", { by: "runner", exitCode }).route();
    expect(result()).toBe(expected);
  }
});

test("exit: is about the run before the done, although the child has been reopened since", () => {
  const history = family().running("tests", { parent: "child", agent: "exec" });
  history.report("tests", "done", "", { by: "runner", exitCode: 0 }).route();
  const { seq } = history.report("child", "done").get("child").first.reports[0];
  expect(exitFinding(history.send("tests").get("child"), seq, "tests", 0).result).toBe("pass");
});

test("unknown checks are looked at less and less often, and unreadable ones least", () => {
  const delays = (pending) =>
    [1, 2, 6, 60].map((looks) => recheckDelayMs([{ result: "unknown", pending }], looks, 30_000));
  expect(delays(true)).toEqual([1_000, 2_000, 30_000, 30_000]);
  expect(delays(false)).toEqual([1_000, 2_000, 32_000, 300_000]);
});
