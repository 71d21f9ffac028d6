import { expect, test } from "vitest";
import { draftLengthAfter, holdsKeys } from "./draft.ts";

test.each([
  ["typing", "git st"],
  ["typing after an entered line", "ls\rgit"],
  ["a line recalled from history", "\x1b[A"],
  ["a completion that was partly rubbed out", "a\t\x7f\x7f"],
  ["a paste that ends in a line break", "\x1b[200~ls\r\x1b[201~"],
  ["a line break made with Alt-Enter", "one\x1b\r"],
])("%s leaves a half-typed line", (_, input) => {
  expect(draftLengthAfter(0, input)).toBeGreaterThan(0);
});

test.each([
  ["Enter", "ls\r"],
  ["Ctrl-C", "ls\x03"],
  ["Ctrl-U as a key report", "ls\x1b[117;5u"],
  ["rubbing it all out", "é😀\x7f\x7f"],
  ["Esc", "\x1b"],
])("%s leaves none", (_, input) => {
  expect(draftLengthAfter(0, input)).toBe(0);
});

test("what a terminal sends by itself is no key", () => {
  const reports = [
    "[?62;4c",
    "[12;1R",
    "[I",
    "[<0;3;4M",
    "[?2026;2$y",
    "]11;rgb:0/0/0\x07",
    "P>|tmux\x1b\\",
  ];
  expect(holdsKeys(reports.map((report) => `\x1b${report}`).join(""))).toBe(false);
  expect(holdsKeys("\x1b[Ia")).toBe(true);
});
