import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claudeUsage } from "./usage.ts";

const input = (content) => ({ type: "user", message: { content } });
const reply = (id, output_tokens, content = [], stop_reason = "end_turn") => ({
  type: "assistant",
  message: { id, content, stop_reason, usage: { input_tokens: 5, output_tokens } },
});
const use = (name, input) => reply(name, 1, [{ type: "tool_use", name, input }], "tool_use");

function read(files) {
  const config = fs.mkdtempSync(join(tmpdir(), "bestir-usage-"));
  onTestFinished(() => fs.rmSync(config, { recursive: true }));
  for (const [name, rows] of Object.entries(files)) {
    const path = join(config, "projects", "-work", name);
    fs.mkdirSync(dirname(path), { recursive: true });
    const lines = rows.map((row) => (typeof row === "string" ? row : JSON.stringify(row)));
    fs.writeFileSync(path, lines.join("\n"));
  }
  return claudeUsage({ CLAUDE_CONFIG_DIR: config }, "c");
}

test("a reply counts once at its fullest, subagents count, and a torn line does not", async () => {
  const { replies } = await read({
    "c.jsonl": [input("go"), reply("a", 1), reply("a", 70), '{"type":"assis'],
    "c/subagents/team/agent-1.jsonl": [reply("b", 9)],
    "other.jsonl": [reply("z", 1)],
  });
  const counts = (output) => ({ tokens: { input: 5, output, cacheRead: 0, cacheWrite: 0 } });
  expect([...replies]).toMatchObject([
    ["a", counts(70)],
    ["b", counts(9)],
  ]);
});

test("Claude Code's own total covers neither later replies nor those of a killed process", async () => {
  const at = (timestamp, row) => ({ ...row, timestamp });
  const total = (costUSD, outputTokens, hasUnknownModelCost = false) => ({
    type: "cost-state",
    hasUnknownModelCost,
    modelUsage: { opus: { costUSD, outputTokens } },
  });
  const rows = [input("go"), at("1", reply("a", 10)), total(1, 10), at("2", reply("killed", 10))];
  const { replies, charges } = await read({
    "c.jsonl": [
      ...rows,
      at("3", reply("b", 10)),
      total(2, 25),
      at("4", reply("later", 1)),
      total(9, 99, true),
    ],
  });
  expect(charges).toEqual([{ model: "opus", costUsd: 2 }]);
  expect([...replies.values()].map(({ isCharged }) => isCharged)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test.each([
  ["Read", { file_path: "a" }, false],
  ["Bash", { command: "git log" }, false],
  ["Bash", { command: "git push" }, true],
  ["Edit", { file_path: "a" }, true],
  ["mcp__tracker__anything", {}, true],
])("a turn that calls %s with %j changed something: %s", async (name, args, changed) => {
  const rows = [input("[bestir wake w] News."), use(name, args), reply("end", 1)];
  expect((await read({ "c.jsonl": rows })).effects.get("w")).toBe(changed);
});

test("a record that is missing, or holds no conversation, is not one that cost nothing", async () => {
  expect(await read({})).toBeNull();
  expect(await read({ "c.jsonl": ["\0\0\0"] })).toBeNull();
});

test("a reply whose usage cannot be read is an error", async () => {
  const rows = [input("go"), reply("a", "many")];
  await expect(read({ "c.jsonl": rows })).rejects.toThrow("a form that is not known");
});
