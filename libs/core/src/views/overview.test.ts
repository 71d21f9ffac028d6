import { expect, test } from "vitest";
import { membersOf, overviewRows, searchFor } from "./overview.ts";

function session(id, status, lastActivityAt, fields = {}) {
  const fixed = {
    name: id,
    host: "here",
    parent: null,
    terminal: null,
    createdAt: 0,
    worktreeBranch: null,
  };
  return { ...fixed, id, status, lastActivityAt, ...fields };
}

function terminal(id, lastActivityAt, { state = "active", session = null, ...snapshot } = {}) {
  return {
    ...{ host: "here", id, state, session, memory: { lastActivityAt } },
    restoreTarget: { kind: "none" },
    snapshot: { cwd: "/", git: null, pr: { kind: "absent" }, agent: null, ...snapshot },
  };
}

function outline(sessions, { terminals = [], needing = [], ...options } = {}) {
  const members = membersOf(sessions, terminals, new Set(needing), () => ({
    branch: "now",
    pr: { kind: "absent" },
  }));
  return overviewRows(members, { wants: () => true, isFolded: () => false, ...options }).map(
    ({ member, depth, wanted }) => `${"-".repeat(depth)}${member.key}${wanted ? "" : "?"}`,
  );
}

const FLEET = [
  session("old", "waiting", 1),
  session("finished", "done", 9, { parent: "old" }),
  session("stuck", "blocked", 2, { parent: "old" }),
  session("busy", "working", 5),
  session("busier", "working", 6),
  session("broken", "failed", 3),
];

test("a tree is as urgent as its most urgent member, and recency breaks ties", () => {
  expect(outline(FLEET)).toEqual(["old", "-stuck", "-finished", "busier", "busy", "broken"]);
  expect(outline(FLEET.toReversed())).toEqual(outline(FLEET));
});

test("a failure is urgent only while it is in the inbox", () => {
  expect(outline(FLEET, { needing: ["broken"] }).slice(3)).toEqual(["broken", "busier", "busy"]);
});

test("plain terminals rank among the sessions, and a session's own is no row", () => {
  const terminals = [
    terminal("asleep", 99, { state: "sleeping" }),
    terminal("shell", null),
    terminal("thinking", 7, { agent: { state: "thinking" } }),
    terminal("asking", 1, { agent: { state: "awaiting_user" } }),
    terminal("owned", 8, { session: { id: "busy" } }),
  ];
  const sessions = [session("busy", "working", 5, { terminal: "owned" })];
  expect(outline(sessions, { terminals })).toEqual([
    ...["here.asking", "busy", "here.thinking", "here.shell", "here.asleep"],
  ]);
});

test("a search needs every word, looks at branches, and keeps the ancestors", () => {
  const sessions = [...FLEET, session("deep", "working", 1, { parent: "stuck", terminal: "t" })];
  const terminals = [terminal("t", 1, { session: { id: "deep" }, git: { branch: "Fix/Login" } })];
  const found = (search) => outline(sessions, { terminals, wants: searchFor(search) });
  expect(found(" login  WORKING")).toEqual(["old?", "-stuck?", "--deep"]);
  expect(found("login done")).toEqual([]);
});

test("a fold hides rows, and a held order outranks urgency but admits newcomers", () => {
  const heldOrder = new Map(["broken", "busy", "old"].map((key, place) => [key, place]));
  const isFolded = ({ key }) => key === "old";
  expect(outline(FLEET, { heldOrder, isFolded })).toEqual(["broken", "busy", "old", "busier"]);
});

test("a folder's branch stands for a session with no terminal, until that session ends", () => {
  expect(outline(FLEET, { wants: searchFor("now") })).toEqual(["old", "-stuck", "busier", "busy"]);
});

test("a worktree speaks for its session after the end too", () => {
  const sessions = [session("own", "done", 1, { worktreeBranch: "first" })];
  expect(outline(sessions, { wants: searchFor("now") })).toEqual(["own"]);
  expect(membersOf(sessions, [], new Set(), () => null)[0].checkout.branch).toBe("first");
});
