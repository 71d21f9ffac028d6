import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, transcripts } from "../support/claude.ts";
import { ROOT } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { wrap } from "./agents.ts";

/** A Claude Code supervisor that has dispatched a Claude Code child and ended its turn. */
async function waitingSupervisor(env, ...args) {
  const { fleet, model } = await claudeFleet(env);
  const finish = deferred();
  model
    .on(/SUPERVISE/, 'bestir run --name worker "DO-THE-WORK"')
    .on(/DO-THE-WORK/, () => finish.promise);
  await fleet.run("claude", "boss", "SUPERVISE", "--", "--permission-mode", "manual", ...args);
  const boss = await fleet.until("boss", { status: "waiting" });
  await fleet.until("worker", { status: "working", parent: boss.id });
  const finishChild = () => finish.resolve('bestir report done "RESULT-42"');
  return { fleet, model, boss, finishChild };
}

describe.each(["rewake", "hold"])("with BESTIR_CLAUDE_WAKE=%s", (mode) => {
  test("a live supervisor is woken warm, once, and makes no model call while it waits", async () => {
    const { fleet, model, boss, finishChild } = await waitingSupervisor({
      BESTIR_CLAUDE_WAKE: mode,
    });
    model.on(/RESULT-42/, "bestir report done 'It costs $5 (see `notes`).'");
    finishChild();

    const ended = await fleet.json(["wait", "boss", "--timeout", "40s"]);
    expect(ended).toMatchObject({ status: "done", pid: boss.pid });
    await fleet.untilWakes("boss", [{ kind: "done", state: "answered", via: "warm" }]);
    const inputs = inputsOf(fleet, boss);
    expect(inputs).toHaveLength(2);
    expect(copiesOf("RESULT-42", inputs)).toBe(1);
    expect(inputs[1]).toMatch(/Child "worker" \(\w+\) is done\.\n> RESULT-42\n/);
    expect(inputs[1].startsWith("Stop hook feedback")).toBe(mode === "hold");

    // One call to dispatch and one to end the turn. The very next one carries the result.
    const heard = model.callsOf("SUPERVISE").map(({ input }) => input.includes("RESULT-42"));
    expect(heard.slice(0, 3)).toEqual([false, false, true]);
  });

  test("twelve wakes in a row that need no tool are all answered", async () => {
    const { fleet, model } = await claudeFleet({ BESTIR_CLAUDE_WAKE: mode });
    await fleet.run("claude", "boss", "LISTEN");
    for (let count = 1; count <= 12; count++) {
      await fleet.client.run({ agent: "exec", parent: "boss", prompt: "true", cwd: fleet.cwd });
      await fleet.untilWakes("boss", Array(count).fill({ state: "answered" }));
    }
    expect(model.calls.at(-1).body.messages.filter((m) => m.role === "assistant")).toHaveLength(12);
  });
});

test.each([
  ["has no stray closing tag", "", 0],
  ["still arrives if its module cannot load", 'rm "$BESTIR_MAILBOX"/unwrap-plugin/hooks/*.js', 2],
])("a warm wake, idle or in mid-turn, %s", async (_, beforeLaunch, strayTags) => {
  const { fleet, model } = await claudeFleet();
  wrap(fleet, "claude", beforeLaunch);
  const gate = fleet.gate("step");
  fs.writeFileSync(join(fleet.cwd, "step.sh"), gate.wait);
  model.on(/RESULT-42/, "sh step.sh");
  await fleet.run("claude", "boss", "LISTEN", "--", "--allowedTools", "Bash(sh step.sh)");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.run("exec", "worker", "echo RESULT-42", "--parent", "boss");
  await expect.poll(() => model.calls).toHaveLength(2);
  await fleet.json(["tell", "boss", "MID-TURN"]);
  await expect.poll(() => fs.readFileSync(transcripts(fleet)[0], "utf8")).toContain("MID-TURN");
  gate.open();

  await fleet.untilWakes("boss", Array(2).fill({ state: "answered", via: "warm" }));
  await fleet.until("boss", { status: "idle", pid: boss.pid });
  const request = [JSON.stringify(model.calls.at(-1).body.messages)];
  expect(copiesOf("&lt;/system-reminder", request)).toBe(strayTags);
  expect(copiesOf("NOT USER INPUT", request)).toBe(2);
  const { text: screen } = await fleet.json(["screen", "boss"]);
  const { stdout: log } = await fleet.bestir(["log", "boss"]);
  for (const shown of [screen, log]) {
    expect(shown).toMatch(/\[bestir wake .*RESULT-42.*\[bestir wake .*MID-TURN/s);
    expect(shown).not.toMatch(/system-reminder|task-notification/);
  }
});

test("a killed supervisor is resumed cold: same conversation, flags, folder and environment", async () => {
  const { fleet, model, boss, finishChild } = await waitingSupervisor(
    { FLAVOUR: "original" },
    ...["--model", "the-chosen-model", "--append-system-prompt", "HOUSE-RULES"],
    ...["--allowedTools", "Bash(sh finish.sh)"],
  );
  fs.writeFileSync(join(fleet.cwd, "finish.sh"), 'bestir report done "heard $FLAVOUR in $PWD"');
  model.on(/RESULT-42/, "sh finish.sh");
  await fleet.kill(boss.pid);
  await fleet.until("boss", { status: "waiting", pid: null });
  // The services come back from a shell that knows neither the model nor the variable.
  await fleet.json(["down"]);
  await fleet.json(["up", "--detach"], {
    cwd: "/",
    env: { FLAVOUR: "changed", ANTHROPIC_AUTH_TOKEN: "another-dummy-key" },
  });
  finishChild();

  const ended = await fleet.json(["wait", "boss", "--timeout", "40s"]);
  expect(ended).toMatchObject({
    agentSessionId: boss.agentSessionId,
    outcome: { kind: "done", text: `heard original in ${fleet.cwd}` },
  });
  await fleet.untilWakes("boss", [{ kind: "done", state: "answered", via: "cold" }]);
  const inputs = inputsOf(fleet, boss);
  expect(inputs).toHaveLength(2);
  expect(copiesOf("RESULT-42", inputs)).toBe(1);
  expect(transcripts(fleet)).toHaveLength(2);

  // No handshake: the first call after the end of its turn carries the result, and its history.
  const woken = model.callsOf("SUPERVISE")[2];
  expect(woken.input).toContain("RESULT-42");
  expect(woken.body.model).toBe("the-chosen-model");
  expect(woken.system).toMatch(/HOUSE-RULES\s+# Bestir/);
});

test("a wake that cannot be delivered is dead and shown, and goes in once after a retry", async () => {
  const { fleet, model } = await claudeFleet();
  await fleet.run("claude", "boss", "LISTEN");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.kill(boss.pid);
  const [path] = transcripts(fleet);
  fs.renameSync(path, `${path}.away`);
  await fleet.run("exec", "worker", "echo RESULT-42", "--parent", "boss");

  await fleet.untilWakes("boss", [{ state: "dead", via: null }]);
  const { outcome } = await fleet.until("boss", { status: "failed" });
  expect(outcome.text).toContain("No conversation found");
  expect(model.calls, "it is never started blank").toHaveLength(1);
  expect((await fleet.bestir(["ls"])).stdout).toContain('could not be delivered to "boss"');
  const [{ id }] = await fleet.client.wakes("boss");
  expect((await fleet.json(["why", id])).remedy).toContain(`bestir wakes retry ${id}`);

  fs.renameSync(`${path}.away`, path);
  model.on(/RESULT-42/, "bestir report done recovered");
  expect(await fleet.json(["wakes", "retry", id])).toEqual({ session: boss.id, wakes: [id] });
  await fleet.until("boss", { status: "done", deadWakes: 0 });
  expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
});

test("behind a shim that is deaf for two seconds, a cold wake and a 200-line follow-up are one turn each", async () => {
  const { fleet } = await claudeFleet();
  const shim = join(fleet.bin, "claude");
  fs.rmSync(shim);
  const script = `#!/bin/sh\nsleep 2\n${join(ROOT, "node_modules/.bin/claude")} "$@"\n`;
  fs.writeFileSync(shim, script, { mode: 0o755 });
  await fleet.run("claude", "boss", "LISTEN");
  await fleet.kill((await fleet.until("boss", { status: "idle" })).pid);
  await fleet.run("exec", "child", "echo RESULT-42", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);

  await fleet.until("boss", { status: "idle" });
  const lines = Array.from({ length: 200 }, (_, n) => `\tline ${n} \\`).join("\n");
  await fleet.json(["send", "boss", lines]);
  const boss = await fleet.until("boss", { items: [{}, { delivery: "answered" }] });
  const inputs = inputsOf(fleet, boss);
  expect(inputs).toHaveLength(3);
  expect([copiesOf("RESULT-42", inputs), copiesOf(lines, inputs)]).toEqual([1, 1]);
  await fleet.json(["abort", "boss"]);
  await fleet.until("boss", { status: "aborted", pid: null });
});
