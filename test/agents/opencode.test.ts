import * as fs from "node:fs";
import { join } from "node:path";
import { findAdapter } from "@bestir/agents";
import { DatabaseSync } from "@photostructure/sqlite";
import getPort from "get-port";
import { expect, test } from "vitest";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";
import { Shell, writeHomeFile } from "../support/terminals.ts";
import { fleetFor, wrap } from "./agents.ts";
import { DATABASE, opencode, USER_CONFIG } from "./harness/opencode.ts";

const OPTIONS = ["Red", "Blue"].map((label) => ({ label, description: label }));
const QUESTION = {
  tool: "question",
  input: { questions: [{ question: "Which colour?", header: "Colour", options: OPTIONS }] },
};

test("the user's settings, rules, agent and model stay, and only bestir needs no dialog", async () => {
  const { fleet, model, tell } = await fleetFor(opencode);
  const path = join(fleet.env.HOME, USER_CONFIG);
  const bash = { "*": "ask", "*forbidden*": "deny", "bestir abort *": "ask" };
  const agent = { careful: { mode: "primary", prompt: "CAREFUL-PROMPT" } };
  const config = { ...JSON.parse(fs.readFileSync(path, "utf8")), permission: { bash }, agent };
  fs.writeFileSync(path, JSON.stringify(config));
  writeHomeFile(fleet, "rules.md", "HOUSE-RULES");
  writeHomeFile(fleet, "tui.jsonc", '\uFEFF{\r\n// mine\r\n"plugin": ["./mine.js",],\r\n}');
  const mine = `{ id: "mine", tui: () => Bun.write("${fleet.folder}/mine-ran", "") }`;
  writeHomeFile(fleet, "mine.js", `export default ${mine};`);
  fleet.env.OPENCODE_TUI_CONFIG = join(fleet.env.HOME, "tui.jsonc");
  fleet.env.OPENCODE_CONFIG_CONTENT = '{"instructions": ["~/rules.md"]}';
  model.on(/RESULT-42/, "bestir abort nobody");
  model.on(/TRY-THINGS/, "bestir ls", "bestir show forbidden", "bestir ls $(touch made)");
  const flags = ["--agent", "careful", "-m", "scripted/second"];
  await fleet.run("opencode", "boss", "TRY-THINGS", "--", ...flags);

  await fleet.until("boss", { status: "blocked" });
  expect(model.calls).toHaveLength(3);
  expect(model.calls[2].results).toEqual([
    expect.stringContaining("boss"),
    expect.stringContaining("a rule which prevents you"),
  ]);
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("Permission required");
  me.press("\x1b");
  await fleet.until("boss", { status: "idle" });
  await me.detach();

  await tell("boss", "RESULT-42");
  await expect.poll(() => model.calls).toHaveLength(4);
  await fleet.until("boss", { status: "blocked" });
  expect((await fleet.json(["screen", "boss"])).text).toContain("bestir abort nobody");
  for (const { system, body } of model.calls) {
    expect(system).toMatch(/CAREFUL-PROMPT.*HOUSE-RULES.*# Bestir/s);
    expect(body.model).toBe("second");
  }
  expect(fs.readdirSync(fleet.folder)).toContain("mine-ran");
  expect(fs.readdirSync(fleet.cwd)).toEqual([]);
  expect(fs.readFileSync(path, "utf8")).toBe(JSON.stringify(config));
});

test("a subagent's dialog blocks the session, its tokens count, and a port is locked", async () => {
  const { fleet, model } = await fleetFor(opencode);
  const task = { description: "Help", prompt: "SUB-TASK", subagent_type: "general" };
  model.on(/THE-TASK/, { tool: "task", input: task }, QUESTION, { text: "DONE: all of it" });
  model.on(/SUB-TASK/, "touch made", { text: "DONE: only my part" });
  const port = await getPort();
  await fleet.run("opencode", "worker", "THE-TASK", "--", "--port", String(port));

  for (const [dialog, shown, asked] of [
    ["permission prompt", "Permission required", "touch made"],
    ["question", "Which colour?", "Which colour?"],
  ]) {
    await fleet.until("worker", { status: "blocked", summary: expect.stringContaining(asked) });
    const me = person(fleet, ["attach", "worker"]);
    await me.sees(shown);
    expect(findAdapter("opencode").detector.dialogOn(me.text())).toBe(dialog);
    me.press("\r");
    await expect.poll(me.text).not.toContain("enter submit");
    await me.detach();
  }
  await fleet.until("worker", { status: "done", outcome: { text: "all of it" } });
  expect((await fleet.client.stats("worker")).tokens).toMatchObject({ input: 5, output: 5 });

  for (const headers of [{}, { authorization: `Basic ${btoa("opencode:")}` }]) {
    const { status } = await fetch(`http://127.0.0.1:${port}/session`, { headers });
    expect(status).toBe(401);
  }
});

test("each fault of the model's service is told apart, a long wait is left to Bestir, and a signal is a death", async () => {
  const { fleet, model, start } = await fleetFor(opencode);
  const resetAt = Date.now() + 3_600_000;
  const atOnce = { "retry-after-ms": "1" };
  const faults = [
    [{ status: 400 }, undefined],
    [{ status: 401 }, { kind: "auth" }],
    [{ status: 503, headers: atOnce }, { kind: "outage" }],
    [{ status: 429, headers: atOnce }, { kind: "usage-limit" }],
    [
      { status: 429, headers: { "retry-after": new Date(resetAt).toUTCString() } },
      { kind: "usage-limit", resetAt: expect.closeTo(resetAt, -5) },
    ],
  ];
  await start("worker", "LISTEN");
  const { pid, agentSessionId } = await fleet.until("worker", { status: "idle" });
  const record = findAdapter("opencode").conversations.transcript(fleet.env, agentSessionId);
  for (const [index, [step, fault]] of faults.entries()) {
    const message = `No. (${index})`;
    model.on(RegExp(`FAULT-${index}`), { ...step, error: { message } });
    await fleet.json(["send", "worker", `FAULT-${index}`]);
    await expect
      .poll(async () => (await record.read()).turnEnd)
      .toEqual({ text: message, byModel: false, fault });
  }

  // It records a signal as it does Esc, and would exit as if a person had quit.
  model.on(/has been resumed/, "bestir report done ok").on(/THE-TASK/, () => deferred().promise);
  await fleet.json(["send", "worker", "THE-TASK"]);
  await expect.poll(() => model.calls.at(-1).input).toContain("THE-TASK");
  process.kill(pid, "SIGTERM");
  await fleet.until("worker", { status: "done", agentSessionId });
});

test("a model that opencode does not have fails the session at once, by name", async () => {
  const { fleet } = await fleetFor(opencode);
  await fleet.run("opencode", "worker", "THE-TASK", "--", "--model", "scripted/third");
  const { outcome } = await fleet.until("worker", { status: "failed" });
  expect(outcome.text).toContain('opencode has no model "scripted/third"');
  expect(fleet.logs().match(/"launched"/g)).toHaveLength(1);
});

test.each([
  ["opening", "begin exclusive"],
  ["filling", "pragma journal_mode = wal; begin immediate"],
])(
  "one that finds another %s its database is started again, and gets its prompt once",
  async (_, sql) => {
    const { fleet, model, start, copiesOf } = await fleetFor(opencode);
    model.on(/THE-TASK/, "bestir report done ok");
    writeHomeFile(fleet, DATABASE, "");
    const rival = new DatabaseSync(join(fleet.env.HOME, DATABASE));
    rival.exec(sql);
    await start("worker", "THE-TASK");
    await expect.poll(() => fleet.logs().match(/"launched"/g)?.length).toBeGreaterThan(1);
    rival.close();
    await fleet.until("worker", { status: "done" });
    expect(await copiesOf("THE-TASK", "worker")).toBe(1);
  },
);

test("one whose first start fails without a word is started again", async () => {
  const { fleet, model, start } = await fleetFor(opencode);
  model.on(/THE-TASK/, "bestir report done ok");
  wrap(fleet, "opencode", 'mkdir "$HOME/tried" 2>/dev/null && exit 1');
  await start("worker", "THE-TASK");
  await fleet.until("worker", { status: "done" });
});

test("one that a person started and has not spoken to comes back as it was", async () => {
  const { fleet } = await fleetFor(opencode);
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type("opencode --auto -m scripted/second");
  const blank = { agent: { kind: "opencode", state: "waiting", blank: true } };
  await shell.shows(blank);
  await shell.sleep();
  await shell.wake();
  await shell.shows(blank);
  await shell.prints("second");
  expect((await shell.view()).memory.lastAgentCommand).toBe("opencode --auto -m scripted/second");
});
