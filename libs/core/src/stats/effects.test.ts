import { expect, test } from "vitest";
import { effectsOf, onlyLooks } from "./effects.ts";

const heard = (...messages) => ({ is: "heard", messages });
const [acted, ended, halted] = ["acted", "ended", "halted"].map((is) => ({ is }));

test.each([
  ["a turn with no act changed nothing", [heard("a"), ended, heard(), acted], { a: false }],
  ["wakes that come together share a verdict", [heard("a", "b"), acted], { a: true, b: true }],
  [
    "a wake that joins a turn gets no credit for what came before it",
    [heard("a"), acted, heard("b"), ended],
    { a: true, b: false },
  ],
  ["a turn that is still going is not judged", [heard("a")], {}],
  ["nor is one that was cut short", [heard("a"), halted, heard(), ended], {}],
  ["the first verdict stands", [heard("a"), acted, ended, heard("a"), ended], { a: true }],
])("%s", (_, events, expected) => {
  expect(Object.fromEntries(effectsOf(events))).toEqual(expected);
});

test.each([
  "bestir ls --json | jq '.[] | .status'",
  "cd repo && git status && git diff > /dev/null 2>&1",
  "gh pr view 7 --json state",
  "bestir report pending 'waiting; rm -rf is only a word here'",
  "bestir report pending - <<'EOF'\nstill $(waiting)\nEOF",
  'for name in a b; do cat "$name"; done < list',
  'echo "$(git rev-parse HEAD)"',
])("%j only looks", (line) => {
  expect(onlyLooks(line)).toBe(true);
});

test.each([
  "bestir report done 'ok'",
  "bestir send worker 'next' && bestir report pending 'waiting'",
  "git status; git push",
  "echo note >> notes.md",
  "{ ls; } &> listing",
  "ls >& listing",
  'echo "$(rm file)"',
  "RESULT=$(make) true",
  "cat <(make)",
  "find . -name '*.tmp' -delete",
  "git diff --output=patch",
  "./check.sh",
  "$TOOL status",
  "cat 'unclosed",
])("%j may change something", (line) => {
  expect(onlyLooks(line)).toBe(false);
});
