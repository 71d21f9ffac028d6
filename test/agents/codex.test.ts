import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { findAdapter } from "@bestir/agents";
import { expect, onTestFinished, test } from "vitest";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";
import { Shell } from "../support/terminals.ts";
import { fleetFor, say } from "./agents.ts";
import { codex, rolloutOf } from "./harness/codex.ts";

const configOf = (fleet) => join(fleet.env.HOME, ".codex", "config.toml");

test("bestir works from inside the default sandbox, which stays as closed as it was", async () => {
  const { fleet, model } = await fleetFor(codex);
  const own = `developer_instructions = "HOUSE-RULES"\n${fs.readFileSync(configOf(fleet), "utf8")}`;
  fs.writeFileSync(configOf(fleet), own);
  const extra = join(fleet.folder, "extra");
  fs.mkdirSync(extra);
  model.on(/RESULT-42/, `bestir report done - <<'EOF'\nIt's "é", $5\n\tand more.\nEOF`);
  model.on(
    /THE-TASK/,
    `touch inside ${extra}/added "$BESTIR_HOME/outside"`,
    "env -u BESTIR_RELAY -u BESTIR_MAILBOX bestir ls",
    "bestir halt stop",
    "mkdir sub && cd sub && bestir run --agent exec --name child 'echo RESULT-$((6 * 7))'; bestir ls | grep -c child; bestir show nobody",
  );
  await fleet.run("codex", "boss", "THE-TASK", "--", "--add-dir", "../extra");

  const outcome = { text: `It's "é", $5\n\tand more.` };
  const { terminal } = await fleet.until("boss", { status: "done", outcome });
  const { results, system } = model.calls[4];
  expect(results[0]).toMatch(/outside.*(Read-only file system|not permitted)/);
  expect(
    ["work/inside", "extra/added"].filter((path) => !fs.existsSync(join(fleet.folder, path))),
  ).toEqual([]);
  expect(results[1], "the bus is out of the sandbox's own reach").toContain("exited with code 1");
  expect(results[2]).toContain('"halt" is not passed on');
  expect(results[3]).toMatch(/exited with code 1[\s\S]*\n1\n.*nobody/);
  expect((await fleet.client.show("child")).cwd).toBe(join(fleet.cwd, "sub"));
  expect(system).toMatch(/HOUSE-RULES\s+# Bestir/);
  expect(fs.readFileSync(configOf(fleet), "utf8")).toContain(own);
  const folder = fleet.home.terminal(terminal);
  const modes = [folder, join(folder, "codex.sock")].map((path) => fs.statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600]);
});

test.each([
  ["-s", "read-only"],
  ["-c", "sandbox_mode=read-only"],
])("%s %s and the model hold after a resume and in a new conversation", async (...flags) => {
  const { fleet, model, tell } = await fleetFor(codex);
  model.on(/TRY-IT/, "touch made; bestir ls");
  await fleet.run("codex", "boss", "TRY-IT", "--", ...flags, "-a", "never", "-m", "chosen");
  await fleet.kill((await fleet.until("boss", { status: "idle" })).pid);
  await tell("boss", "TRY-IT again");
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
  await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await say(me, "/clear");
  await expect.poll(me.text).not.toContain("/clear");
  await say(me, "TRY-IT anew");

  await expect.poll(() => model.calls).toHaveLength(6);
  for (const { results, body, system } of model.calls.filter((_, index) => index % 2 === 1)) {
    expect(results[0]).toContain("This sandbox is read-only");
    expect(body.model).toBe("chosen");
    expect(system.match(/# Bestir\n/g)).toHaveLength(1);
  }
  expect(fs.existsSync(join(fleet.cwd, "made"))).toBe(false);
});

test("a grant holds through the relay, from a home whose path is long and has a space", async () => {
  const { fleet, model, start } = await fleetFor(codex);
  fleet.env.BESTIR_HOME = join(fleet.folder, `it's ${"long".repeat(30)}`);
  model.on(/THE-TASK/, "bestir run --agent exec true", "bestir report done ok");
  await start("worker", "THE-TASK", "--max-depth", "0");
  await fleet.until("worker", { status: "done" });
  expect(model.calls[1].results[0]).toContain("may not dispatch");
});

test("outside a sandbox, every bestir command runs directly", async () => {
  const { fleet, model } = await fleetFor(codex);
  model.on(/THE-TASK/, 'bestir report done "$(bestir term ls --json | cut -c1)"');
  await fleet.run("codex", "worker", "THE-TASK", "--", "--yolo");
  await fleet.until("worker", { status: "done", outcome: { text: expect.stringMatching(/^\[/) } });
});

test("a trust dialog blocks the child by name, and keeps the prompt", async () => {
  const { fleet, model, start } = await fleetFor(codex);
  model.on(/THE-TASK/, "bestir report done RESULT-42");
  await start("worker", "THE-TASK", "--cwd", fleet.bin);
  const { summary } = await fleet.until("worker", { status: "blocked" });
  expect(summary).toContain("Trust this folder?");
  const text = expect.stringContaining("Trust and continue");
  await expect.poll(() => fleet.client.inbox()).toMatchObject([{ kind: "dialog", text }]);
  expect(model.calls).toEqual([]);

  const me = person(fleet, ["attach", "worker"]);
  await me.sees("Trust and continue");
  me.press("\r");
  await fleet.until("worker", { status: "done" });
});

test("a subagent is waited for and paid for, and is never taken for the conversation", async () => {
  const { fleet, model, start } = await fleetFor(codex, { BESTIR_GATE_DELAY: "300ms" });
  const thought = deferred();
  const spawn = {
    namespace: "multi_agent_v1",
    tool: "spawn_agent",
    input: { message: "SUB-TASK" },
  };
  model.on(/notice gate/, { text: "DONE: over" });
  model.on(/THE-TASK/, spawn).on(/SUB-TASK/, () => thought.promise);
  await start("worker", "THE-TASK");
  const { agentSessionId } = await fleet.until("worker", { status: "waiting" });
  await expect.poll(() => model.callsOf("SUB-TASK")).toHaveLength(1);
  thought.resolve();

  await fleet.until("worker", { status: "done", agentSessionId });
  const { tokens } = await fleet.client.stats("worker");
  expect(tokens).toMatchObject({ is: "known", output: model.calls.length });
});

test("a conversation that a person picks from the list is the one that is woken", async () => {
  const { fleet, start, tell, copiesOf } = await fleetFor(codex);
  await start("boss", "LISTEN");
  const first = await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await say(me, "/clear");
  await fleet.until("boss", { agentSessionId: expect.not.stringMatching(first.agentSessionId) });
  await say(me, "/resume");
  await me.sees("LISTEN");
  me.press("\r");
  await fleet.until("boss", { agentSessionId: first.agentSessionId, pid: first.pid });
  await tell("boss", "RESULT-42");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  expect(await copiesOf("RESULT-42", "boss")).toBe(1);
});

test("a conversation whose rollout is away is never begun blank", async () => {
  const { fleet, model, start, tell, copiesOf } = await fleetFor(codex);
  await start("boss", "LISTEN");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.kill(boss.pid);
  await fleet.until("boss", { pid: null });
  const [path, away] = [rolloutOf(fleet, boss), join(fleet.folder, "away")];
  fs.renameSync(path, away);
  await tell("boss", "RESULT-42");
  await expect.poll(() => fleet.logs().match(/"resume":true/g)?.length).toBeGreaterThan(1);
  expect(model.calls).toHaveLength(1);

  fs.renameSync(away, path);
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  expect(await copiesOf("RESULT-42", "boss")).toBe(1);
});

test("a usage limit is waited out until the time that Codex was told", async () => {
  const { fleet, model, start } = await fleetFor(codex);
  const resetsAt = Math.floor(Date.now() / 1_000) + 3_600;
  const headers = { "x-codex-primary-used-percent": 100, "x-codex-primary-reset-at": resetsAt };
  model.on(/THE-TASK/, { status: 429, headers, error: { type: "usage_limit_reached" } });
  await start("worker", "THE-TASK");
  const { agentSessionId } = await fleet.until("worker", { status: "waiting" });
  const record = findAdapter("codex").conversations.transcript(fleet.env, agentSessionId);
  const fault = { kind: "usage-limit", resetAt: resetsAt * 1_000 };
  expect((await record.read()).turnEnd).toMatchObject({ byModel: false, fault });
});

const childrenOf = (pid) =>
  execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((row) => row.trim().split(/\s+/))
    .filter(([parent]) => Number(parent) === pid)
    .map(([, child, ...args]) => ({ pid: Number(child), args }));
const interfaceOf = (bridge) =>
  childrenOf(bridge).find(({ args }) => args.includes("--remote")).pid;

test.each([
  ["a shutdown of its terminal", (pid) => process.kill(-pid, "SIGTERM")],
  ["the death of its interface", (pid) => process.kill(interfaceOf(pid), "SIGKILL")],
])("%s in mid-turn is followed by a revival", async (_, end) => {
  const { fleet, model, start } = await fleetFor(codex);
  model
    .on(/has been resumed/, "bestir report done ok")
    .on(/THE-TASK/, "bestir ls", () => deferred().promise);
  await start("worker", "THE-TASK");
  await expect.poll(() => model.calls).toHaveLength(2);
  const { pid, agentSessionId } = await fleet.until("worker", { status: "working" });
  end(pid);
  await fleet.until("worker", { status: "done", agentSessionId });
});

test("an app-server that speaks in a new form leaves the session unknown, and running", async () => {
  const { fleet, model, start } = await fleetFor(codex, { BESTIR_PATIENCE: "1s" });
  const [changed, real] = ["codex", "real-codex"].map((name) => join(fleet.bin, name));
  fs.renameSync(changed, real);
  const rename = `"${process.execPath}" -e 'require("readline").createInterface(process.stdin).on("line", (line) => console.log(line.replace("activeFlags", "flags")))'`;
  const script = `#!/bin/sh\n[ "$1" = app-server ] || exec real-codex "$@"\nreal-codex "$@" | ${rename}\n`;
  fs.writeFileSync(changed, script, { mode: 0o755 });
  model.on(/THE-TASK/, "bestir ls", { text: "DONE: unseen" });
  await start("worker", "THE-TASK");

  const summary = expect.stringContaining("cannot tell");
  await fleet.until("worker", { status: "unknown", summary, pid: expect.any(Number) });
  expect((await fleet.client.inbox())[0].text).toContain("a thread's status is in a form");
  expect(fleet.logs().match(/"launched"/g)).toHaveLength(1);
});

test("one that a person started and that died in mid-turn comes back at rest", async () => {
  const { fleet, model } = await fleetFor(codex);
  model.on(/PROMPT/, () => deferred().promise);
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type(codex.launchLine("PROMPT"));
  await expect.poll(() => model.calls).toHaveLength(1);
  const { sessionId } = (await shell.shows({ agent: { state: "thinking" } })).snapshot.agent;
  await shell.sleep();
  await shell.wake();
  await shell.shows({ agent: { sessionId, state: "waiting" } });
});

test("under the shared daemon, two that are started by hand in one folder are told apart", async () => {
  const { fleet, model } = await fleetFor(codex);
  const daemon = join(fleet.env.HOME, ".codex", "app-server-daemon");
  // Bestir leaves it running, as it would for a user.
  onTestFinished(async () => {
    for (const name of ["daemon-updater.pid", "daemon.pid"]) {
      const { pid } = JSON.parse(fs.readFileSync(join(daemon, name), "utf8"));
      if (isRunning(pid)) await fleet.kill(pid);
    }
  });
  await fleet.up();
  const started = [];
  for (const prompt of ["PROMPT-A", "PROMPT-B"]) {
    const shell = await Shell.open(fleet);
    await shell.type(`codex ${prompt}`);
    const { snapshot } = await shell.shows({ agent: { state: "waiting", model: "scripted" } });
    const { sessionId } = snapshot.agent;
    expect(codex.inputsOf(fleet, { agentSessionId: sessionId })).toEqual([prompt]);
    started.push({ shell, sessionId });
  }

  const [a, b] = started;
  await a.shell.sleep();
  await b.shell.type("AGAIN");
  await expect.poll(() => model.callsOf("PROMPT-B").at(-1).input).toBe("AGAIN");
  await a.shell.wake();
  for (const { shell, sessionId } of started) await shell.shows({ agent: { sessionId } });
});
