import { expect, test } from "vitest";
import { markerIn } from "./marker.ts";

test.each([
  ["[done] All set.", "done"],
  ["\n\n  [DONE]All set.", "done"],
  ["[complete]: All set.", "done"],
  ["DONE: All set.", "done"],
  ["**Done:** All set.", "done"],
  ["- **[failed]** All set.", "failed"],
  ["1. __Blocked__: All set.", "blocked"],
  ["## FAILED:\r\nAll set.", "failed"],
  ["• pending-external: All set.", "pending"],
  ["[skipped] All set.", "skipped"],
])("%j is a marker", (message, kind) => {
  expect(markerIn(message)).toEqual({ kind, text: "All set.", internal: false });
});

test("PENDING-INTERNAL is a pause that concerns nobody else", () => {
  expect(markerIn("PENDING-INTERNAL: tests")).toMatchObject({ kind: "pending", internal: true });
});

test.each([
  "> DONE: the child says",
  "- > [done]",
  '"DONE: x" is what it printed',
  "`[done]` marks the end",
  "```\nDONE: x\n```",
  "    DONE: code",
  "I will say this when finished:\nDONE: x",
  "Done with the first half.",
  "[done](https://example.org)",
  "Note: nothing",
  "constructor: nothing",
  "",
])("%j is not", (message) => {
  expect(markerIn(message)).toBeNull();
});
