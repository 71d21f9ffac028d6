import { expect, test } from "vitest";
import { parseSince } from "../quantities.ts";
import { NO_COST } from "../stats/cost.ts";
import { describeDigest, digestLists } from "./digest.ts";
import { LISTED_FOR_MS, withoutOldTrees } from "./listing.ts";

const NOW = 10 * LISTED_FOR_MS;
const OLD = { lastActivityAt: 0 };
const session = (id, status, more = {}) => ({
  id,
  name: id,
  status,
  parent: null,
  landed: null,
  summary: "",
  lastActivityAt: NOW,
  deadWakes: 0,
  unmerged: false,
  ...more,
});

test("what is old is left out of the digest, unless it is unmerged or still going", () => {
  const sessions = [
    session("landed", "done", { landed: "abc" }),
    session("old", "done", { landed: "abc", ...OLD }),
    session("stray", "done", OLD),
    session("failed", "failed"),
    session("review", "failed", { reviews: true }),
    session("asleep", "waiting", OLD),
    session("chore", "done"),
  ];
  const lists = Object.entries(digestLists(sessions, ["stray"], NOW - 1)).map(
    ([name, list]) => `${name}: ${list.map(({ id }) => id)}`,
  );
  expect(lists).toEqual([
    "landed: landed",
    "unmerged: stray",
    "failed: failed",
    "done: chore",
    "going: asleep",
  ]);
});

test("a thousand tasks fit one screen, and leave room for the one that failed", () => {
  const many = Array.from({ length: 1_000 }, (_, n) =>
    session(`t${n}`, "done", { landed: "abc", summary: "word\n".repeat(99) }),
  );
  const lists = digestLists(
    [...many, session("bad", "failed", { summary: "\x1b[2JNo disk" })],
    [],
    0,
  );
  const lines = describeDigest({
    since: 0,
    needsYou: [],
    outages: [],
    cost: NO_COST,
    ...lists,
  }).split("\n");
  expect(lines.length).toBeLessThanOrEqual(30);
  expect(lines).toEqual(
    expect.arrayContaining(["Landed: 1000 (bestir diff ID)", "  bad (bad): No disk"]),
  );
});

test("a listing leaves a tree out only if all of it is old, finished and merged", () => {
  const tree = (id, child) => [
    session(id, "done", OLD),
    session(`${id}-child`, "done", { parent: id, ...OLD, ...child }),
  ];
  const trees = [
    tree("old"),
    tree("busy", { status: "waiting" }),
    tree("stray", { unmerged: true }),
    tree("new", { lastActivityAt: NOW }),
  ];
  expect(withoutOldTrees(trees.flat(), NOW)).toEqual({ shown: trees.slice(1).flat(), oldTrees: 1 });
});

test.each([
  ["12h", new Date(2027, 0, 30, 20)],
  ["18:00", new Date(2027, 0, 30, 18)],
  ["7:30", new Date(2027, 0, 31, 7, 30)],
  ["2027-01-29", new Date(2027, 0, 29)],
  ["2027-01-29T09:00", new Date(2027, 0, 29, 9)],
  ["12", null],
  ["yesterday", null],
])("--since %s, at eight in the morning", (text, expected) => {
  expect(parseSince(text, new Date(2027, 0, 31, 8).getTime())).toBe(expected?.getTime() ?? null);
});
