import { expect, test } from "vitest";
import { effectsOf } from "./effects.ts";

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
