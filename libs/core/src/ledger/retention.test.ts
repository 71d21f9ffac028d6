import { PAGE_ROWS_MAX, pageByPlace } from "@bestir/protocol";
import { expect, test } from "vitest";
import { family, History } from "./history.testlib.ts";
import { prunableTrees } from "./retention.ts";

/** As it is once the runners have ended what finished sessions left running. */
function prunable(history, isSpare = () => true) {
  for (const { id, attempts } of history.ledger.sessions.values()) {
    history.write(id, { type: "sweep", attempt: attempts.length });
  }
  return prunableTrees(history.ledger, isSpare).map((tree) => tree.map(({ id }) => id));
}
const finish = (history, id) => history.report(id, "done").exit(id).route();
const heard = () =>
  finish(family(), "child").attempt("parent", ["child-1-done"]).receipt("parent").answer("parent");

test("a tree goes whole, and only once every session in it has ended and has no process", () => {
  const history = heard();
  expect(prunable(history)).toEqual([]);
  expect(prunable(history.report("parent", "done").route())).toEqual([]);
  expect(prunable(history.exit("parent"))).toEqual([["parent", "child"]]);
  expect(prunable(history, ({ id }) => id !== "child")).toEqual([]);
  expect(prunable(history.send("child"))).toEqual([]);
});

test("a session stays until what it left running has been ended", () => {
  const history = finish(new History().running("job"), "job");
  expect(prunableTrees(history.ledger, () => true)).toEqual([]);
  expect(prunable(history)).toEqual([["job"]]);
});

test("a detached child keeps its tree until it has ended and its wake is minted", () => {
  const history = family().report("parent", "done", "", { detach: true }).exit("parent").route();
  expect(prunable(history)).toEqual([]);
  history.write("child", { type: "outcome", kind: "done", text: "", cause: "r" }).exit("child");
  expect(prunable(history)).toEqual([]);
  expect(prunable(history.route())).toEqual([["parent", "child"]]);
});

test("a wake that is queued or dead keeps its tree, and a suppressed one does not", () => {
  const dropped = (state) => {
    const history = finish(family(), "child").report("parent", "skipped").exit("parent").route();
    const drop = { type: "drop", id: "d", messages: ["child-1-done"], state, reason: "" };
    return prunable(state === null ? history : history.write("parent", drop));
  };
  expect([null, "dead", "suppressed"].map(dropped)).toEqual([[], [], [["parent", "child"]]]);
});

test("a failure stays until a person has dismissed it from the inbox", () => {
  const history = new History().running("job").report("job", "failed").exit("job").route();
  expect(prunable(history)).toEqual([]);
  history.get("job").dismissed.add("job-1");
  expect(prunable(history)).toEqual([["job"]]);
});

test("a tree that was waited for stays as long as the waiter does, through any chain", () => {
  const history = new History().running("a").running("b").running("c");
  const wait = (id) => ({ type: "wait", id: `w-${id}`, on: { kind: "session", id }, deadline: 0 });
  history.write("b", wait("a")).write("c", wait("b"));
  expect(prunable(finish(finish(history, "a"), "b"))).toEqual([]);
  expect(prunable(finish(history, "c"))).toEqual([["a"], ["b"], ["c"]]);
});

test("a session that took another's place stays as long as that one does", () => {
  const history = finish(new History().running("old"), "old").running("new", { supersedes: "old" });
  expect(prunable(finish(history, "new"), ({ id }) => id !== "old")).toEqual([]);
  expect(prunable(history)).toEqual([["old"], ["new"]]);
});

test("nothing brings a retired session back, or gives it a child", () => {
  const history = finish(heard(), "parent");
  const { ledger } = history;
  const [wake] = ledger.wakes;
  ledger.retire(["parent", "child"]);
  history.dispatch("parent").dispatch("orphan", { parent: "child" });
  ledger.applyWake(wake);
  expect([ledger.sessions.size, ledger.wakes]).toEqual([0, []]);
});

test("a listing skips no row when earlier ones are pruned between its pages", () => {
  const rows = Array.from({ length: PAGE_ROWS_MAX + 2 }, (_, index) => index + 1);
  const { next } = pageByPlace(rows, 0, (row) => row);
  expect(pageByPlace(rows.slice(9), next, (row) => row)).toEqual({
    rows: rows.slice(-2),
    next: null,
  });
});
