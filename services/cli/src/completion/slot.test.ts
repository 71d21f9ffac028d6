import { expect, test } from "vitest";
import { createProgram } from "../program.ts";
import { slotAt } from "./slot.ts";

const program = createProgram();
const at = (line) => slotAt(program, line.split(" "));
const wordsAt = (line) => at(line).candidates.map(({ word }) => word);

test.each([
  ["show ", "sessions"],
  ["send --if-busy force ", "sessions"],
  ["send one ", null],
  ["run --parent ", "sessions"],
  ["run --agent=c", "agents"],
  ["run --cwd ", "folders"],
  ["run --name --cwd ", null],
  ["run --file ", "files"],
  ["wakes retry ", "sessions"],
  ["term sleep ", "terminals"],
  ["nonsense ", null],
])("after %j come %s", (line, source) => {
  expect(at(line).source).toBe(source);
});

test("commands, flags and choices come from the program, less the hidden ones", () => {
  const grown = createProgram();
  grown.command("novel").option("--fresh");
  expect(slotAt(grown, ["novel", "-"]).candidates[0].word).toBe("--fresh");
  expect(wordsAt("")).toEqual(expect.arrayContaining(["run", "term", "help"]));
  expect(wordsAt("")).not.toContain("__complete");
  expect(wordsAt("up -")).not.toContain("--serve");
  expect(wordsAt("halt ")).toEqual(["off", "pause", "stop"]);
  expect(wordsAt("run task -- -")).toEqual([]);
});
