import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { holdDatabases } from "./database.ts";
import { opencodeRecord } from "./record.ts";
import { opencodeUsage } from "./usage.ts";

const WAKE = "[bestir wake w1] Child a is done.";
const TOKENS = { input: 10, output: 2, reasoning: 1, cache: { read: 5, write: 4 } };
const text = (words, flags) => ({ type: "text", text: words, ...flags });
const tool = (command) => ({
  type: "tool",
  tool: "bash",
  state: { status: "completed", input: { command } },
});

/** A database in the form that opencode keeps, for moments at which the real one cannot be stopped. */
function conversation(file = "opencode.db") {
  const env = { XDG_DATA_HOME: fs.mkdtempSync(join(tmpdir(), "bestir-opencode #?%41-")) };
  const path = join(env.XDG_DATA_HOME, "opencode", file);
  fs.mkdirSync(join(path, ".."));
  const database = new DatabaseSync(path);
  onTestFinished(() => {
    if (database.isOpen) database.close();
    fs.rmSync(env.XDG_DATA_HOME, { recursive: true });
  });
  database.exec(`
    pragma journal_mode = wal;
    pragma synchronous = off;
    create table session (id, parent_id);
    create table message (id, session_id, time_created, time_updated, data);
    create table part (id, message_id, session_id, time_updated, data);
    insert into session values ('ses_a', null)`);
  let count = 1_000;
  // A prepared statement would keep the connection open past `close`.
  const json = (value) => `'${JSON.stringify(value).replaceAll("'", "''")}'`;
  const add = (info, parts) => {
    const id = `msg_${++count}`;
    database.exec(`insert into message values ('${id}', 'ses_a', ${count}, 1, ${json(info)})`);
    for (const each of parts) {
      database.exec(
        `insert into part values ('prt_${++count}', '${id}', 'ses_a', 1, ${json(each)})`,
      );
    }
  };
  const record = opencodeRecord(env, "ses_a");
  const reply = { role: "assistant", time: { created: 1, completed: 2 }, tokens: TOKENS };
  return {
    env,
    path,
    database,
    read: () => record.read(),
    user: (...parts) => add({ role: "user" }, parts),
    reply: (info, ...parts) => add({ ...reply, ...info }, parts),
  };
}

test("a wake is recorded once its text is stored, and answered once the model has said something", async () => {
  const { user, reply, read, database } = conversation();
  user();
  expect(await read()).toMatchObject({ begun: false, midTurn: false });
  user(text(WAKE));
  reply({ time: { created: 1 } }, { type: "step-start" });
  expect(await read()).toMatchObject({ messages: new Map([["w1", false]]), midTurn: true });
  reply({ time: { created: 1 } }, text("DONE: so far"));
  expect(await read()).toMatchObject({ messages: new Map([["w1", true]]), turnEnd: null });

  // Within the same millisecond as the write before it.
  database.exec(`update message set data = json_set(data, '$.finish', 'stop', '$.time.completed', 2)
    where id = (select max(id) from message)`);
  expect((await read()).turnEnd).toEqual({ text: "DONE: so far", byModel: true });
});

test("a wake's id in an inlined file, or in a reply, is no receipt", async () => {
  const { user, reply, read } = conversation();
  user(text("Look."), text(WAKE, { synthetic: true }), text(WAKE, { ignored: true }));
  reply({ finish: "stop" }, text(WAKE));
  expect((await read()).messages).toEqual(new Map());
});

test("neither words beside a tool call nor a summary are the final message", async () => {
  const { user, reply, read } = conversation();
  user(text(WAKE));
  reply({ finish: "stop" }, text("DONE: nearly"), tool("make"));
  expect(await read()).toMatchObject({ midTurn: true, toolCalls: 1 });
  user({ type: "compaction", auto: true });
  reply({ finish: "stop", summary: true }, text("Done: the first half."));
  expect(await read()).toMatchObject({ midTurn: true, turnEnd: null });
});

test("messages that a person took back are gone at the next read", async () => {
  const { user, read, database } = conversation("opencode-beta.db");
  user(text(WAKE));
  expect((await read()).begun).toBe(true);
  database.exec("delete from part; delete from message");
  expect((await read()).begun).toBe(false);
});

test.each([
  ["a message", "update message set data = json_set(data, '$.role', 'human')"],
  ["a part", "update part set data = json_remove(data, '$.text')"],
  ["a table", "alter table part rename to piece"],
])("%s in a new form is an error, and never an empty record", async (_, change) => {
  const { user, read, database, env } = conversation();
  user(text(WAKE));
  database.exec(change);
  await expect(read()).rejects.toThrow(/opencode's record in .*opencode\.db/);
  await expect(opencodeUsage(env, "ses_a")).rejects.toThrow("opencode's record");
});

test("a conversation that does not exist is empty", async () => {
  const { env } = conversation();
  expect((await opencodeRecord(env, "ses_other").read()).begun).toBe(false);
  expect(await opencodeUsage({ XDG_DATA_HOME: "/nowhere" }, "ses_a")).toBeNull();
});

test("reasoning counts as output, and an interrupted wake is not credited with later work", async () => {
  const { user, reply, env } = conversation();
  user(text(WAKE));
  reply({ error: { name: "MessageAbortedError", data: {} } });
  user(text("[bestir wake w2]"));
  reply({ finish: "tool-calls" }, tool("make"));
  const { replies, effects } = await opencodeUsage(env, "ses_a");
  expect([...replies.values()].at(-1).tokens).toEqual({
    input: 10,
    output: 3,
    cacheRead: 5,
    cacheWrite: 4,
  });
  expect(effects).toEqual(new Map([["w2", true]]));
});

test("a count below none, or a tool that the provider ran, does not hide the final message", async () => {
  const { user, reply, read } = conversation();
  user(text(WAKE));
  const search = { ...tool("x"), metadata: { providerExecuted: true } };
  reply({ finish: "stop", tokens: { ...TOKENS, output: -7 } }, search, text("DONE: found"));
  expect((await read()).turnEnd).toEqual({ text: "DONE: found", byModel: true });
});

// To make or rebuild the log's index takes a lock that would kill an opencode as it starts.
test.each([
  ["quit", []],
  ["was killed", ["-shm", "-wal"]],
])("a read after opencode %s leaves every file as it was", async (_, left) => {
  const { user, read, database, path } = conversation();
  user(text(WAKE));
  const kept = ["", ...left].map((suffix) => [path + suffix, fs.readFileSync(path + suffix)]);
  database.close();
  if (left.length > 0) for (const [name, bytes] of kept) fs.writeFileSync(name, bytes);
  for (const [name] of kept) fs.utimesSync(name, 1, 1);

  expect((await read()).messages).toEqual(new Map([["w1", false]]));
  const folder = join(path, "..");
  const files = fs.readdirSync(folder).map((name) => join(folder, name));
  expect(files).toEqual(kept.map(([name]) => name));
  for (const name of files) expect(fs.statSync(name).mtimeMs, name).toBe(1_000);
});

test("a read that is over holds nothing open", async () => {
  const { user, read, database, path } = conversation();
  user(text(WAKE));
  await read();
  database.close();
  expect(fs.readdirSync(join(path, ".."))).toEqual(["opencode.db"]);
});

test("messages are read in the order of their times, whatever the order of their rows", async () => {
  const { user, reply, read, database } = conversation();
  reply({ finish: "stop" }, text("DONE: in order"));
  user(text(WAKE));
  database.exec("update message set time_created = -time_created");
  expect((await read()).turnEnd).toEqual({ text: "DONE: in order", byModel: true });
});

test("a read waits for a lock to pass", async () => {
  const { user, read, database } = conversation();
  database.exec("pragma locking_mode = exclusive");
  user(text(WAKE));
  setTimeout(() => database.close(), 50);
  expect((await read()).begun).toBe(true);
});

test("while its file is held, an opencode is not the last to close it, and its writes are read", async () => {
  const { user, read, database, path, env } = conversation();
  await holdDatabases(env);
  await holdDatabases(env);
  user(text(WAKE));
  database.exec("pragma wal_checkpoint(truncate)");
  expect(fs.statSync(`${path}-wal`).size).toBe(0);
  expect((await read()).begun).toBe(true);
  user(text("[bestir wake w2]"));
  database.close();
  expect(fs.statSync(`${path}-wal`).size).toBeGreaterThan(0);
  expect([...(await read()).messages.keys()]).toEqual(["w1", "w2"]);
});
