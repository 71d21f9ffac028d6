import { expect, test } from "vitest";
import { BRIEFING_FILE, configWith, readArguments } from "./launch.ts";
import { isAskedFor, isOwnCommand } from "./plugin/hosted.ts";

test.each([
  ["--agent plan -m a/b", { agent: "plan", model: "a/b" }],
  ["--model=a/b/c --auto", { model: "a/b/c" }],
  ["--log-level DEBUG --port 4096", {}],
])("%s is taken", (line, choices) => {
  expect(readArguments(line.split(" "))).toEqual(choices);
});

test.each([
  ["-c", "Leave out opencode's -c: Bestir chooses"],
  ["--session=ses_a", "Leave out opencode's --session"],
  ["--pure", "through a plugin"],
  ["run hello", `Leave out opencode's "run"`],
  ["--auto ../elsewhere", "--cwd"],
  ["--port=4096 ../elsewhere", "--cwd"],
  ["--model", "has no value"],
])("%s is refused", (line, words) => {
  expect(() => readArguments(line.split(" "))).toThrow(words);
});

test("the user's inline settings are kept, less a briefing inherited from a session", () => {
  const own = `{"share": "disabled", /* mine */ "instructions": ["a.md", "/old/${BRIEFING_FILE}",]}`;
  const merged = JSON.parse(configWith("/new", { OPENCODE_CONFIG_CONTENT: own }));
  expect(merged).toEqual({ share: "disabled", instructions: ["a.md", "/new"] });
});

test("broken inline settings are refused without showing the keys in them", () => {
  expect(() => configWith("/new", { OPENCODE_CONFIG_CONTENT: '{"apiKey": s3cret}' })).toThrow(
    /^Correct OPENCODE_CONFIG_CONTENT\. It is not JSON\.$/,
  );
});

test.each([
  ["bash", ["bestir ls", "bestir report done x"], true],
  ["bash", ["bestir ls", "bestir term new"], false],
  ["bash", ["bestir inbox dismiss x"], false],
  ["bash", ["bestir ls", "rm x"], false],
  ["bash", ["bestirred"], false],
  ["bash", [], false],
  ["edit", ["bestir notes"], false],
])("%s %j needs no dialog: %s", (permission, patterns, expected) => {
  expect(isOwnCommand({ permission, patterns })).toBe(expected);
});

test("only a rule that names the command brings its dialog back", () => {
  const rules = ["*", "bestir run *"].map((pattern) => ({ pattern, action: "ask" }));
  const asked = (command) => isAskedFor({ patterns: [command] }, rules);
  expect(["bestir run", "bestir run -\nx", "bestir report"].map(asked)).toEqual([
    true,
    true,
    false,
  ]);
});
