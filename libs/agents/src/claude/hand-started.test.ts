import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claudeDetector } from "./detector.ts";

const ID = "11111111-1111-4111-8111-111111111111";

function configFolder() {
  const folder = mkdtempSync(join(tmpdir(), "bestir-claude-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ["sessions", "projects/work"])
    mkdirSync(join(folder, name), { recursive: true });
  return {
    env: { CLAUDE_CONFIG_DIR: folder },
    transcript: join(folder, `projects/work/${ID}.jsonl`),
  };
}

test("a status file counts only if it is whole, and no older than the terminal", async () => {
  const { env } = configFolder();
  const status = { pid: 7, sessionId: ID, startedAt: 100, status: "shell", statusUpdatedAt: 100 };
  writeFileSync(claudeDetector.statusPath(env, 7), JSON.stringify(status));
  expect(await claudeDetector.detect(env, 7, 100)).toEqual({
    sessionId: ID,
    state: "running_background",
  });
  expect(await claudeDetector.detect(env, 7, 101)).toBeNull();
  writeFileSync(claudeDetector.statusPath(env, 7), JSON.stringify(status).slice(0, 30));
  expect(await claudeDetector.detect(env, 7, 100)).toBeNull();
});

test("a half-written row changes nothing until it is whole, and a huge one keeps the model", async () => {
  const { env, transcript } = configFolder();
  const read = claudeDetector.follow(env, ID);
  expect(await read()).toMatchObject({ saved: false });
  const usage = { input_tokens: 1, cache_read_input_tokens: 40 };
  const call = {
    type: "assistant",
    message: { model: "m", content: [{ type: "tool_use" }], usage },
  };
  const result = JSON.stringify({ type: "user", message: { content: [{ type: "tool_result" }] } });
  appendFileSync(transcript, `${JSON.stringify(call)}\n${result.slice(0, 20)}`);
  expect(await read()).toEqual({ saved: true, usingTool: true, model: "m", contextTokens: 41 });
  appendFileSync(transcript, `${result.slice(20)}\n`);
  expect(await read()).toMatchObject({ usingTool: false });
  appendFileSync(transcript, `${JSON.stringify({ type: "user", text: "x".repeat(1_000_000) })}\n`);
  expect(await read()).toMatchObject({ usingTool: false, model: "m" });
});

test("a dialog's words count only at the foot of the screen", () => {
  const dialog = "Do you want to proceed?\n❯ 1. Yes\n  2. No\n\nEsc to cancel";
  expect(claudeDetector.dialogOn(dialog)).toBe("permission prompt");
  expect(claudeDetector.dialogOn(`${dialog}\n────\n❯\n────\n? for shortcuts`)).toBeNull();
});
