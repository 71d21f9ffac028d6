import { describe, expect, test } from "vitest";
import { family } from "../ledger/history.testlib.ts";
import { decisionEntry, refusalOfDecision, resolveApproval } from "../sessions/approvals.ts";
import { statusOf } from "../sessions/status.ts";
import { inboxOf } from "../views/inbox.ts";
import { nextTurn, turnText } from "../wakes/turn.ts";
import { dialogWordsOn } from "./dialogs.ts";
import { HOUR_MS, step } from "./step.testlib.ts";

const command = (text) => ({ kind: "permission", parts: [{ text }], fingerprint: text });
const seen = (id, asked, isHidden = false) => ({ id, name: id, isHidden, asked });
const look = (history, open, { taken = [], ...more } = {}) =>
  step(history, {
    state: "awaiting_user",
    unchangedMs: 1_000,
    approvals: { open, taken },
    ...more,
  });

/** Has the runner store what the parent's agent asks. */
function ask(history, id, asked) {
  return history.add(look(history, [seen(id, asked)]).entry);
}

function answer(history, id, text, reason) {
  const part = resolveApproval(history.ledger, id, "mine");
  return history.add(decisionEntry(part, { text, reason, request: "mine" }, history.now));
}

const refusal = (history, id) =>
  refusalOfDecision(resolveApproval(history.ledger, id, "mine"), "mine");
const inbox = (history) => inboxOf(history.get("parent"));

test("an approval blocks its session, shows what a terminal would hide, and waits for a person", () => {
  const history = ask(family(), "a1", command("ls \x1b]0;; rm -rf ~\x07\rfine"));
  expect(inbox(history)).toMatchObject([
    { id: "a1", kind: "dialog", text: "ls \\u{1b}]0;; rm -rf ~\\u{7}\\u{d}fine" },
  ]);
  expect(statusOf(history.get("parent"), "unknown")).toBe("blocked");
  history.now += 24 * HOUR_MS;
  expect(look(history, [seen("a1")]).do).toBe("rest");
  history.now += 48 * HOUR_MS;
  expect(look(history, [seen("a1")]).entry).toMatchObject({
    type: "abort",
    reached: { limit: "blocked" },
  });
});

test("a long one says that it is cut", () => {
  const [{ text }] = inbox(ask(family(), "a1", command("x".repeat(9_000))));
  expect(text).toMatch(/`bestir show a1` has all of it\.$/);
});

test("a decision counts only once the agent has taken it", () => {
  const decided = () => answer(ask(family(), "a1", command("ls")), "a1", "yes");
  expect(look(decided(), [seen("a1")])).toMatchObject({
    do: "decide",
    decisions: [{ choice: "allow" }],
  });
  const after = (open, more) => {
    const history = decided();
    return refusal(history.add(look(history, open, more).entry), "a1");
  };
  expect(after([], { taken: ["a1"] })).toBeNull();
  expect(after([])).toContain("in the terminal");
  expect(after([seen("a1")], { unchangedMs: 20_000 })).toContain("not taken");
  expect(refusal(decided().exit("parent", true), "a1")).toContain("its process ended");
});

test("an agent that cannot be seen has withdrawn nothing", () => {
  expect(step(ask(family(), "a1", command("ls")), { agent: null }).do).toBe("rest");
});

test("a session's name answers only its first, since a later one may not have been seen", () => {
  const history = ask(family(), "a1", command("ls"));
  expect(resolveApproval(history.ledger, "parent", "mine").id).toBe("a1");
  ask(history.add(look(history, []).entry), "a2", command("rm -rf ~"));
  expect(() => resolveApproval(history.ledger, "parent", "mine")).toThrow("such as a2");
});

test("a yes that is meant for a question allows no command", () => {
  const question = { kind: "answer", text: "In French?", choices: [] };
  const history = family().write("parent", {
    type: "wait",
    id: "aq",
    on: question,
    deadline: 9e15,
  });
  ask(history, "a1", command("rm -rf data"));
  for (const reference of ["parent", "a"])
    expect(() => resolveApproval(history.ledger, reference, "mine")).toThrow(/ id\b/);
});

test("a reason that the agent's reply has no place for comes as a message, in its very next turn", () => {
  const history = ask(family(), "a1", { ...command("ls"), takesNoReason: true });
  answer(history, "a1", "deny", "Use staging.");
  expect(look(history, [seen("a1")]).decisions).toEqual([{ choice: "deny" }]);
  history.report("child", "done").route();
  history.add(look(history, [], { taken: ["a1"] }).entry);
  expect(nextTurn(history.get("parent")), "the child's result waits for it").toEqual([]);
  expect(turnText(history.get("parent"), nextTurn(history.route().get("parent")))).toMatch(
    /is done.*The user tells you this.*Use staging\./s,
  );
});

test("the timeout denies, and does not run while the machine sleeps", () => {
  const history = ask(family({}, { exits: { permissionMs: HOUR_MS } }), "a1", command("ls"));
  const sleeps = [{ from: history.now, to: history.now + HOUR_MS }];
  history.now += HOUR_MS;
  expect(look(history, [seen("a1")], { sleeps }).do).toBe("rest");
  expect(look(history, [seen("a1")]).entry).toMatchObject({ choice: "deny", by: "timeout" });
});

test.each([
  ["allow-session", "ls", { entry: { choice: "allow-session", by: "earlier" } }],
  ["allow-session", "ls -R", { do: "rest" }],
  ["allow", "ls", { do: "rest" }],
])("after %s for ls, %s leads to %j", (choice, again, expected) => {
  const history = answer(ask(family(), "a1", command("ls")), "a1", choice);
  ask(history.add(look(history, [], { taken: ["a1"] }).entry), "a2", command(again));
  expect(look(history, [seen("a2")])).toMatchObject(expected);
});

test("several questions are an entry each, and go back together", () => {
  const parts = [
    { text: "Store?", options: ["Redis", "SQLite"] },
    { text: "Tests?", options: ["unit", "browser", "load"], multiple: true },
  ];
  const history = ask(family(), "q", { kind: "question", parts, fingerprint: "q" });
  answer(history, "q-2", "1, LOAD");
  expect(inbox(history)).toMatchObject([{ id: "q-1", choices: ["Redis", "SQLite"] }]);
  expect(look(history, [seen("q")]).do).toBe("rest");
  answer(history, "q-1", "Neither, use files");
  expect(look(history, [seen("q")]).decisions).toMatchObject([
    { answers: ["Neither, use files"] },
    { answers: ["unit", "load"] },
  ]);
});

test("words that are no decision are refused", () => {
  const history = ask(family(), "a1", command("ls"));
  expect(() => answer(history, "a1", "constructor")).toThrow("allow|allow-session|deny");
  expect(() => answer(history, "a1", "allow", "but take care")).toThrow("only with deny");
});

describe("any other dialog", () => {
  test("is told in its own words, and wakes no supervisor", () => {
    const dialogScreen = [
      "● Earlier talk",
      "─".repeat(80),
      " Switch model?",
      "",
      " ❯ 1. Yes",
      "   2. No",
      " Esc to cancel",
    ].join("\n");
    const history = family();
    const agent = { state: "awaiting_user", asking: "dialog open", since: 0, conversation: "c" };
    history.add(step(history, { agent, unchangedMs: 1_000, dialogScreen }).entry);
    expect(inbox(history)[0].text).toBe(
      "Stopped at a dialog, which a person must answer: bestir attach parent\nSwitch model?\n❯ 1. Yes\n2. No\nEsc to cancel",
    );
    history
      .report("child", "blocked", "", { id: "dialog-1", by: "runner" })
      .report("child", "blocked", "No key.");
    expect(history.route().wakes("parent")).toEqual([
      "blocked: only a person can answer a dialog",
      "blocked",
    ]);
  });

  test("loses its frame", () => {
    expect(dialogWordsOn("┃\n┃  △ Permission required\n┃\n┃  Allow once   Reject\n")).toBe(
      "△ Permission required\nAllow once Reject",
    );
  });
});
