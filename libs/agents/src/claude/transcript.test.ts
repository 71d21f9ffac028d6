import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claudeTranscript } from "./transcript.ts";

const WAKE = "Bestir: [bestir wake w1] Child is done.";
const user = (content, fields) => ({ type: "user", message: { content }, ...fields });
const reply = (stop_reason, model = "m") => ({
  type: "assistant",
  message: { model, stop_reason },
});
const lines = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

function transcriptOf(text) {
  const config = fs.mkdtempSync(join(tmpdir(), "bestir-test-"));
  onTestFinished(() => fs.rmSync(config, { recursive: true }));
  const path = join(config, "projects", "-some-folder", "id.jsonl");
  fs.mkdirSync(join(path, ".."), { recursive: true });
  fs.writeFileSync(join(config, "projects", ".DS_Store"), "");
  fs.writeFileSync(path, text);
  const transcript = claudeTranscript({ CLAUDE_CONFIG_DIR: config }, "id");
  return {
    path,
    transcript,
    messages: async () => Object.fromEntries((await transcript.read()).messages),
  };
}

test.each([
  ["a turn of its own", user(`<task-notification>\n${WAKE}`)],
  ["a text block", user([{ type: "text", text: WAKE }])],
  [
    "a turn that it joined",
    { type: "attachment", attachment: { type: "queued_command", prompt: WAKE } },
  ],
])("a wake in %s is a receipt", async (_, row) => {
  expect(await transcriptOf(lines(row)).messages()).toEqual({ w1: false });
});

test.each([
  ["the queue", { type: "queue-operation", operation: "enqueue", content: WAKE }],
  ["a tool's output", user([{ type: "tool_result", content: WAKE }])],
  ["a subagent's turn", user(WAKE, { isSidechain: true })],
  ["a quotation", user(`> ${WAKE}`)],
])("a wake in %s is not", async (_, row) => {
  expect(await transcriptOf(lines(row)).messages()).toEqual({});
});

test("only the model's own reply answers a wake", async () => {
  const { path, messages } = transcriptOf(lines(user(WAKE), reply("stop_sequence", "<synthetic>")));
  expect(await messages()).toEqual({ w1: false });
  fs.appendFileSync(path, lines(reply("tool_use")));
  expect(await messages()).toEqual({ w1: true });
});

test.each([
  [reply("tool_use"), true],
  [reply("end_turn"), false],
  [user([{ type: "text", text: "[Request interrupted by user]" }]), false],
])("after %j, mid-turn is %s", async (row, midTurn) => {
  const { transcript } = transcriptOf(lines(user("task"), row));
  expect(await transcript.read()).toMatchObject({ midTurn });
});

test("a long row counts once it is whole, wherever the write was split", async () => {
  const row = Buffer.from(lines(user(`${"é".repeat(400_000)}\n${WAKE}`)));
  const { path, messages } = transcriptOf(
    Buffer.concat([Buffer.from("{torn\n"), row.subarray(0, 300_001)]),
  );
  expect(await messages()).toEqual({});
  fs.appendFileSync(path, row.subarray(300_001));
  expect(await messages()).toEqual({ w1: false });
});

test("a file that was rewritten is read again from its start", async () => {
  const { path, messages } = transcriptOf(lines(user("x".repeat(500))));
  await messages();
  fs.writeFileSync(path, lines(user(WAKE), user("y".repeat(500))));
  expect(await messages()).toEqual({ w1: false });
});

test("a transcript that cannot be read is an error, not an empty one", async () => {
  const { path, transcript } = transcriptOf("");
  fs.rmSync(path);
  expect(await transcript.read()).toMatchObject({ begun: false });
  fs.mkdirSync(path);
  await expect(transcript.read()).rejects.toThrow("EISDIR");
});

test("a row in a new form is a doubt until a known one follows, and for good if it names a wake", async () => {
  const strange = (said) => user({ said });
  await expect(transcriptOf(lines(user("Hi."), strange("Hi."))).messages()).rejects.toThrow(
    "not known",
  );
  expect(await transcriptOf(lines(strange("Hi."), user(WAKE))).messages()).toEqual({ w1: false });
  await expect(transcriptOf(lines(strange(WAKE), user("Hi."))).messages()).rejects.toThrow(
    "not known",
  );
});

test("a reply to a prompt of an unknown kind is a doubt, and not a missing receipt", async () => {
  const renamed = { type: "human", message: { content: WAKE } };
  expect(await transcriptOf(lines(renamed)).messages()).toEqual({});
  await expect(transcriptOf(lines(renamed, reply("end_turn"))).messages()).rejects.toThrow(
    "not known",
  );
});
