import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, transcripts } from "../support/claude.ts";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { crash, folderIn, Shell, storeOf, term, writeHomeFile } from "../support/terminals.ts";

const AT_REST = { agent: { kind: "claude", state: "waiting", model: "scripted" } };
const QUESTION = {
  tool: "AskUserQuestion",
  input: {
    questions: [
      {
        question: "Which one?",
        header: "Choice",
        multiSelect: false,
        options: ["Left", "Right"].map((label) => ({ label, description: label })),
      },
    ],
  },
};

async function fleetUp() {
  const { fleet, model } = await claudeFleet();
  await fleet.up();
  return { fleet, model };
}

/** Types a launch, waits until its first turn is over, and gives the agent. */
async function launch(shell, line) {
  await shell.type(line);
  return (await shell.shows(AT_REST)).snapshot.agent;
}

test("conversations in one folder each resume their own, and one that quit stays quit", async () => {
  const { fleet, model } = await fleetUp();
  const [bash, zsh, fish] = await Promise.all(
    ["bash", "zsh", "fish"].map((shell) => Shell.open(fleet, { shell })),
  );
  const inner = folderIn(fleet, "inner");
  const agents = await Promise.all([
    launch(
      bash,
      `KEY=s3cret ${fleet.bin}/claude --model=chosen --settings '{"verbose": true}' PROMPT-A`,
    ),
    launch(zsh, "claude PROMPT-B"),
    launch(fish, "cd inner && claude PROMPT-C"),
  ]);
  expect(new Set(agents.map(({ sessionId }) => sessionId)).size).toBe(3);
  const command = `claude --model=chosen --settings '{"verbose": true}'`;
  expect(await bash.view()).toMatchObject({
    memory: { lastAgentCommand: command, lastActivityAt: expect.any(Number) },
    restoreTarget: { kind: "exact", command, agent: { sessionId: agents[0].sessionId } },
  });
  await fish.shows({ cwd: inner });
  const told = JSON.stringify([await fleet.json(["events"]), await fleet.json(["recent"])]);
  expect(told).toContain("--model=chosen");
  expect(told + fleet.logs()).not.toMatch(/s3cret|PROMPT-/);

  await Promise.all([bash, zsh, fish].map((shell) => shell.sleep()));
  expect(agents.filter(({ pid }) => isRunning(pid))).toEqual([]);
  await Promise.all(
    [bash, zsh, fish].map(async (shell, index) => {
      await shell.wake();
      await shell.shows({ agent: { sessionId: agents[index].sessionId, state: "waiting" } });
    }),
  );
  await bash.prints("PROMPT-A");
  await bash.type("AGAIN");
  await expect
    .poll(() => model.callsOf("PROMPT-A").at(-1))
    .toMatchObject({
      input: expect.stringContaining("AGAIN"),
      body: { model: "chosen" },
    });

  await fish.prints("PROMPT-C");
  await fish.type("/exit");
  await fish.shows({ agent: null });
  expect(await fish.sleep()).toMatchObject({ restoreTarget: { kind: "none" } });
  await fish.wake();
  await fish.type("echo plain-(math 6 x 7)");
  await fish.prints("plain-42");
  await fish.sleep();
  await term(fleet, "wake", fish.id, "--most-recent");
  await fish.shows({ agent: { sessionId: agents[2].sessionId } });
});

test("a sleep straight after a launch keeps the agent, even one that was never prompted", async () => {
  const { fleet } = await fleetUp();
  const shell = await Shell.open(fleet);
  await shell.type("alias mine='claude --model chosen'");
  await shell.type("claude --help >/dev/null; claude mcp list; echo CHORES-$((6 * 7))");
  await shell.prints("CHORES-42");
  expect((await shell.view()).memory).toEqual({ lastActivityAt: null });

  await shell.type("claude");
  const { restoreTarget } = await shell.sleep();
  expect(restoreTarget).toMatchObject({ kind: "exact", command: "claude" });
  await shell.wake();
  const { snapshot } = await shell.shows({ agent: { sessionId: restoreTarget.agent.sessionId } });

  // A killed agent leaves its status file behind, which must not keep it alive.
  await fleet.kill(snapshot.agent.pid);
  await shell.until({ snapshot: { agent: null }, restoreTarget: { kind: "none" } });
  await shell.sleep();
  await shell.wake();
  await shell.type("alias mine='claude --model chosen'");
  await shell.type("mine");
  await shell.until({ restoreTarget: { kind: "exact", command: "claude --model chosen" } });
});

test("restarts adopt an agent, and a dead pty-host or a reboot resumes it", async () => {
  const { fleet } = await fleetUp();
  const [busy, quit, asleep] = await Promise.all([1, 2, 3].map(() => Shell.open(fleet)));
  const [agent] = await Promise.all([launch(busy, "claude ONE"), launch(quit, "claude TWO")]);
  await quit.type("/exit");
  await quit.shows({ agent: null });
  await quit.type(`cd ${folderIn(fleet, "moved")}`);
  await quit.shows({ cwd: join(fleet.cwd, "moved") });
  await asleep.sleep();
  const { memory } = await busy.view();
  const recent = await fleet.json(["recent"]);

  for (const members of [["runner"], ["nats"]]) {
    await crash(fleet, ...members);
    await busy.until({ state: "active", snapshot: { agent }, memory });
  }

  let { pid } = agent;
  const ways = [
    () => crash(fleet, "pty-host"),
    () => crash(fleet, "pty-host", "runner", "nats"),
    async () => {
      process.kill(await fleet.pidOf("pty-host"), "SIGTERM");
      await expect.poll(() => fleet.pidOf("pty-host")).toBeUndefined();
      await fleet.up();
    },
  ];
  for (const stop of ways) {
    await stop();
    const other = expect.toSatisfy((now) => now !== pid);
    const back = await busy.shows({ agent: { sessionId: agent.sessionId, pid: other } });
    expect(isRunning(pid)).toBe(false);
    expect(back.memory).toEqual(memory);
    pid = back.snapshot.agent.pid;
    await quit.shows({ cwd: join(fleet.cwd, "moved"), agent: null, foreground: { name: "bash" } });
    await asleep.until({ state: "sleeping" });
  }
  expect(await fleet.json(["recent"])).toEqual(recent);
});

test("a hand-started agent's state is followed, and no keystroke reaches its dialogs", async () => {
  const { fleet, model } = await fleetUp();
  const [thought, gate] = [deferred(), fleet.gate("tool")];
  model.on(/WORK/, () => thought.promise, QUESTION);
  const shell = await Shell.open(fleet);
  // The shell in between stands for a launcher such as npx.
  await shell.type("sh -c 'claude --permission-mode manual WORK; true'");
  await shell.shows({ agent: { state: "thinking" }, foreground: { name: "sh" } });

  thought.resolve(`touch allowed; ${gate.wait}`);
  await shell.shows({ agent: { state: "awaiting_user", dialog: "permission prompt" } });
  await expect(shell.type("hello")).rejects.toThrow("A dialog is open there (permission prompt)");
  await shell.prints("Do you want to proceed?");
  expect(fs.existsSync(join(fleet.cwd, "allowed"))).toBe(false);
  await shell.type("", { force: true });
  await shell.shows({ agent: { state: "tool_use" } });

  fs.appendFileSync(transcripts(fleet)[0], '{"type":"assistant","message":{"cont');
  const { records } = await storeOf(fleet);
  const { revision } = await records.get(shell.key);
  gate.open();
  await shell.shows({ agent: { state: "awaiting_user", dialog: "question", model: "scripted" } });
  expect((await records.get(shell.key)).revision).toBe(revision);

  const untrusted = await Shell.open(fleet, { cwd: fleet.bin });
  await untrusted.type("claude");
  await untrusted.shows({ agent: null, foreground: { dialog: "Trust this folder?" } });
  await expect(untrusted.type("hello")).rejects.toThrow("Trust this folder?");
});

test("a session's terminal names its dialog, takes no typing, and is left to its claim", async () => {
  const { fleet, model } = await fleetUp();
  model.on(/WORK/, "touch allowed");
  await fleet.run("claude", "worker", "WORK", "--", "--permission-mode", "manual");
  await fleet.run("claude", "idler", "REST");
  await fleet.until("worker", {
    status: "blocked",
    summary: expect.stringContaining("touch allowed"),
  });
  const idler = await fleet.until("idler", { status: "idle" });
  const { terminals } = fleet.client;
  expect(await terminals.find(idler.terminal)).toMatchObject({
    session: { id: idler.id, name: "idler" },
    snapshot: { cwd: fleet.cwd, agent: { sessionId: idler.agentSessionId } },
    restoreTarget: { kind: "none" },
  });
  await expect(terminals.type(idler.terminal, "hello")).rejects.toThrow("bestir send");

  await fleet.client.abort("worker");
  await crash(fleet, "pty-host");
  await fleet.until("idler", { status: "idle", pid: null });
  await expect.poll(() => terminals.list()).toEqual([]);
});

test("a folder that is reported in the middle of a line is not taken for a prompt", async () => {
  const { fleet } = await fleetUp();
  const hook = String.raw`chpwd() { printf '\033]7;file://%s\007' $PWD }`;
  writeHomeFile(fleet, ".zshrc", hook);
  const shell = await Shell.open(fleet, { shell: "zsh" });
  await shell.type(`cd ${fleet.bin} && claude`);
  await shell.shows({ cwd: fleet.bin, foreground: { dialog: "Trust this folder?" } });
  await expect(shell.type("hello")).rejects.toThrow("Trust this folder?");
});

test("of several launches on a line, the one that ran is remembered", async () => {
  const { fleet } = await fleetUp();
  const shell = await Shell.open(fleet);
  await shell.type("false && claude --dangerously-skip-permissions || claude --model chosen");
  const { restoreTarget } = await shell.sleep();
  const command = fs.existsSync("/proc/self/cmdline") ? "claude --model chosen" : "claude";
  expect(restoreTarget).toMatchObject({ kind: "exact", command });
});

test("a sleep waits for a launch that was typed ahead of a slow rc file", async () => {
  const { fleet } = await fleetUp();
  writeHomeFile(fleet, ".bashrc", "sleep 2");
  const shell = await Shell.open(fleet);
  await shell.type("true");
  await shell.type("claude");
  expect((await shell.sleep()).restoreTarget).toMatchObject({ kind: "exact", command: "claude" });
});

test("a shell that is hung up on just before pty-host stops comes back with its agent", async () => {
  const { fleet } = await fleetUp();
  const shell = await Shell.open(fleet);
  const { foreground } = (await shell.shows({ foreground: { name: "bash" } })).snapshot;
  const { sessionId, pid } = await launch(shell, "claude HELLO");
  const ptyHost = await fleet.pidOf("pty-host");

  process.kill(foreground.pid, "SIGHUP");
  await shell.until({ state: "exited" });
  process.kill(ptyHost, "SIGTERM");
  await expect.poll(() => fleet.pidOf("pty-host")).toBeUndefined();
  await fleet.up();
  await shell.shows({ agent: { sessionId, pid: expect.toSatisfy((now) => now !== pid) } });
});

test("a restored agent has the folder that a wrapper gave it, and the mode that a person chose", async () => {
  const { fleet } = await fleetUp();
  const config = join(fleet.folder, "other config");
  fs.mkdirSync(config);
  fs.renameSync(join(fleet.env.HOME, ".claude.json"), join(config, ".claude.json"));
  const script = `#!/bin/sh\nexport CLAUDE_CONFIG_DIR='${config}'\nexec claude "$@"\n`;
  fs.writeFileSync(join(fleet.bin, "at-work"), script, { mode: 0o755 });
  const shell = await Shell.open(fleet);
  const { sessionId } = await launch(shell, "at-work --permission-mode acceptEdits PROMPT-A");
  await shell.type("/plan");
  await shell.prints("plan mode on");

  await shell.sleep();
  await shell.wake();
  await shell.shows({ agent: { sessionId, state: "waiting" } });
  await shell.until({ memory: { lastAgentCommand: "claude --permission-mode plan" } });
  await shell.prints("plan mode on");
});
