import { Refusal } from "@bestir/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBacklog } from "./backlog.ts";

const CLEAN = `# Tonight
land: main
check: cmd:npm test

Keep changes small.

## docs
after: parser
agent: codex
Document it.

## parser
Accept trailing commas.
`;
const gist = (text) => {
  const { tasks, ...rest } = parseBacklog(text, "plan.md");
  return { ...rest, tasks: tasks.map(({ line, ...task }) => task) };
};

test("defaults, flags and shared text are read, and each task comes after what it needs", () => {
  const flags = { land: "main", checks: ["cmd:npm test"] };
  expect(gist(CLEAN)).toEqual({
    title: "Tonight",
    shared: "Keep changes small.",
    parallel: undefined,
    tasks: [
      { name: "parser", prompt: "Accept trailing commas.", after: [], flags },
      {
        name: "docs",
        prompt: "Document it.",
        after: ["parser"],
        flags: { ...flags, agent: "codex" },
      },
    ],
  });
});

test.each([
  ["CRLF and a byte order mark", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["no space after ##", (text) => text.replace("## docs", "##docs")],
  ["closed headings", (text) => text.replace("## docs", "## docs ##")],
  ["a blank line under a heading", (text) => text.replace("## docs\n", "## docs\n\n")],
  [
    "flags as bullets, in bold and in code",
    (text) => text.replace("after: parser", "- **after:** `parser`"),
  ],
  ["capitals", (text) => text.replace("after: parser", "After: Parser")],
  ["depends on", (text) => text.replace("after:", "Depends on:")],
  [
    "non-breaking spaces",
    (text) => text.replace("## docs", "##\u00a0docs").replace(": parser", ":\u00a0parser"),
  ],
  [
    "front matter",
    (text) => text.replace("# Tonight\nland: main\n", "---\nland: main\n---\n# Tonight\n"),
  ],
  ["rules between tasks", (text) => text.replace("Document it.\n", "Document it.\n---\n")],
  ["a task that is commented out", (text) => `${text}\n<!--\n## later\nNot yet.\n-->\n`],
  [
    "a task that is ticked",
    (text) => `${text.replace("after: parser", "after: parser, old")}## [x] old\nDone.`,
  ],
])("%s change nothing", (_, vary) => expect(gist(vary(CLEAN))).toEqual(gist(CLEAN)));

test("code, and a sentence with a colon, stay in the prompt", () => {
  const prompt =
    "fix: the parser\nCheck: that it works\nBefore: slow\nAfter: quick\n```md\n## no task\nafter: x\n```";
  expect(gist(`## a\n${prompt}`).tasks).toEqual([{ name: "a", prompt, after: [], flags: {} }]);
});

test("a file with no headings is a list of its unticked top-level items", () => {
  const long = "Rewrite the parser so that it accepts trailing commas in lists and also in ";
  const { tasks, shared } = gist(
    `Be brief.\n\n- [x] Old\n- [ ] One\n  - a detail\n• Two\n  after: One\n\n1. ${long}calls\n2. ${long}maps`,
  );
  expect(shared).toBe("Be brief.");
  expect(tasks.map(({ prompt, after }) => [prompt, after])).toEqual([
    ["One\n- a detail", []],
    ["Two", ["One"]],
    [`${long}calls`, []],
    [`${long}maps`, []],
  ]);
  expect(new Set(tasks.map(({ name }) => name)).size).toBe(4);
});

test.each([
  ["Just words.", /has no tasks/],
  ["## a\nafer: b\nx", /line 2: there is no "afer:". Write "after:"/],
  ["## a\nretries: many\nx", /line 2: "retries:" takes a number/],
  ["## a\ncheck: npm test\nx", /line 2: "check:" takes a check/],
  ["## a\npriority: high\nafter: b\n## b", /line 3: "after:" comes after/],
  ["## a\nDo it.\n**After:** b\n## b", /line 3: "After:" comes after/],
  ["## a\nDo it.\nLand: main", /line 3: "Land:" comes after/],
  ["## a\nDo it.\nagent: codex", /line 3: "agent:" comes after/],
  ["## a\nCheck: npm test\nx", /line 2: "Check:" takes a check/],
  ['land = "main"\n## a', /line 1: write "land:" in place of "land ="/],
  ["- land: main\n- Fix it", /line 1: as an item of the list, "land:" would be a task/],
  ["## a\nSetup: install it first", /line 2: "Setup:" could be a flag or a sentence/],
  ["## a\nx\n## A\ny", /line 3: line 1 has a task of this name/],
  ["## a\nafter: b\n## b\nafter: a", /line 1: .*a after b after a/],
  [
    Array.from({ length: 1_001 }, (_, n) => `- t${n}`).join("\n"),
    /line 1001: a plan has 1000 tasks/,
  ],
])("a mistake names its line: %#", (text, message) => {
  expect(() => parseBacklog(text, "plan.md")).toThrow(message);
});

test("any text is read or refused, and a chain of 1,000 is put in order", () => {
  const pieces = fc.constantFrom(
    "## ",
    "- ",
    "[x] ",
    "after: ",
    "args: '",
    "a",
    "b",
    "\n",
    "```",
    "<!--",
    "  ",
    "constructor: ",
  );
  const property = fc.property(fc.array(pieces, { maxLength: 30, size: "max" }), (parts) => {
    try {
      parseBacklog(parts.join(""), "plan.md");
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  });
  fc.assert(property, { seed: 15, numRuns: 300 });
  const chain = Array.from(
    { length: 1_000 },
    (_, n) => `## t${n}\n${n < 999 ? `after: t${n + 1}` : ""}`,
  );
  expect(gist(chain.join("\n")).tasks[0].name).toBe("t999");
});

test("a pull request can be asked for in the file or beside it, and a task has the last word", () => {
  const flagsOf = (text, given) => parseBacklog(text, "f", given).tasks.map(({ flags }) => flags);
  expect(flagsOf("Pull request: yes\nAuto merge: no\n## a\n## b\npr: no")).toEqual([
    { pr: true, autoMerge: false },
    { pr: false, autoMerge: false },
  ]);
  expect(flagsOf("land: none\n## a\n## b\npr: yes")).toEqual([{ land: "none" }, { pr: true }]);
  expect(flagsOf("land: main\n## a\n## b\nland: old", { land: "new" })).toEqual([
    { land: "new" },
    { land: "old" },
  ]);
  expect(() => flagsOf("## a\nDo it.\nauto-merge: yes")).toThrow("line 3");
});
