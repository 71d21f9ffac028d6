import { expect, test } from "vitest";
import { Census } from "./census.ts";

/**
 * Reads logs that are written as words, one for each place: a session's name for its message, `-`
 * for a gap, and `!a` for a mark that retires session a. Both logs gain a message each millisecond.
 */
function read(items, wakes = "") {
  const census = new Census();
  const ends = {};
  for (const [log, text] of Object.entries({ ITEMS: items, WAKES: wakes })) {
    const words = text.split(" ").filter(Boolean);
    ends[log] = words.length;
    for (const [index, word] of words.entries()) {
      if (word === "-") continue;
      const value = { v: 1, type: "retirement", id: "mark", at: 0, sessions: [word.slice(1)] };
      const subject = word[0] === "!" ? "item._.retirement.mark" : `item.host.${word}`;
      census.add(log, { subject, seq: index + 1, at: index + 1, value });
    }
  }
  return { checkpoint: census.checkpoint(ends), lost: (stored) => census.lost(ends, stored) };
}

const { checkpoint } = read("a b a b !a", "a b");

test.each([
  ["nothing is purged yet", "a b a b !a", "a b", []],
  ["a purge is cut short", "- b a b !a b", "a b", []],
  ["a purge is over, and a late entry waits for the next", "- b - b !a a", "- b b", []],
  ["a later mark has no checkpoint yet", "- b - b !a !b", "- b", []],
  ["the first release has pruned since", "- - - - !a !b c", "- -", []],
  ["what is yet to be purged stands in for a lost entry", "a - a b !a", "a b", ["ITEMS"]],
  ["an entry from after the prune is gone", "- b - b !a - b", "- b", ["ITEMS"]],
  ["the mark is gone", "- b - b -", "- b", ["ITEMS"]],
  ["a log is shorter than it was", "- b - b !a", "-", ["WAKES"]],
  ["a wake is gone", "- b - b !a", "a -", ["WAKES"]],
])("with a checkpoint, when %s", (_, items, wakes, lost) => {
  expect(read(items, wakes).lost(checkpoint)).toEqual(lost);
});

test.each([
  ["it was pruned", "- b - !a b", "- b -", []],
  ["a restore was run twice", "- - a.1.dispatch a", "- a", []],
  ["its beginning is gone", "- - a.1.outcome b", "", ["ITEMS"]],
  ["it has gaps and no mark", "a - a", "- a", ["ITEMS", "WAKES"]],
  ["it has gaps after its last mark", "- !a b -", "- b b - b", ["ITEMS", "WAKES"]],
])("a store of the first release, when %s", (_, items, wakes, lost) => {
  expect(read(items, wakes).lost(undefined)).toEqual(lost);
});
