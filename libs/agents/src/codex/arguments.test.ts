import { expect, test } from "vitest";
import { readArguments } from "./arguments.ts";

const read = (line) => readArguments(line.split(" "), "/work");

test("the server gets every setting, and a resumed interface no permission and no model", () => {
  expect(read("-m x -sread-only -c approval_policy=never --config=a.b=c --search")).toEqual({
    server: ["--config=sandbox_mode=read-only", "--config=approval_policy=never", "--config=a.b=c"],
    first: [
      "-m",
      "x",
      "--sandbox=read-only",
      "--config=approval_policy=never",
      "--config=a.b=c",
      "--search",
    ],
    later: ["--config=a.b=c", "--search"],
    writableFolders: [],
  });
  expect(read("--no-daemon --add-dir ../lib")).toMatchObject({
    first: [],
    writableFolders: ["/lib"],
  });
});

test.each([
  ["resume --last", /only flags may follow/],
  ["--search resume", /only flags may follow/],
  ["--yolo do-this", /The prompt goes to `bestir run`/],
  ["-C /elsewhere", /bestir run --cwd/],
  ["-pwork", /-c KEY=VALUE/],
  ["--remote=ws://host", /app-server of its own/],
  ["--sandbox", /has no value/],
])("%s is refused, with the remedy", (line, remedy) => {
  expect(() => read(line)).toThrow(remedy);
});
