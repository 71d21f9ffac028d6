import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, writeUserSettings } from "./support/claude.ts";
import { isRunning } from "./support/fleet.ts";
import { deferred } from "./support/model.ts";
import { person } from "./support/person.ts";

const largeText = (tag) =>
  `/${tag}\t"é" $HOME\n${`${tag}: a line of the task, with a tab\t.\n`.repeat(5_500)}END-${tag}`;

test("200 kB arrives whole from standard input, from a file, and as a follow-up", async () => {
  const { fleet, model } = await claudeFleet();
  const [piped, filed, sent] = ["piped", "filed", "sent"].map(largeText);
  expect(Buffer.byteLength(sent)).toBeGreaterThan(200_000);
  fs.writeFileSync(join(fleet.cwd, "task.md"), filed);

  await fleet.json(["run", "--name", "a", "-"], { input: piped });
  await fleet.json(["run", "--name", "b", "--file", "task.md"]);
  await fleet.json(["send", "a", "-"], { input: sent });
  const arrivals = () =>
    [piped, filed, sent].map((text) => model.calls.filter((c) => c.input.includes(text)).length);
  await expect.poll(arrivals).toEqual([1, 1, 1]);
  expect(model.callsOf("END-piped")).toHaveLength(2);
});

test("the user's hooks, settings and system prompt stay, and only bestir needs no dialog", async () => {
  const { fleet, model } = await claudeFleet({ CLAUDECODE: "1", CLAUDE_CODE_CHILD_SESSION: "1" });
  const touch = (name) => [
    { hooks: [{ type: "command", command: `touch ${fleet.folder}/${name}` }] },
  ];
  const path = writeUserSettings(fleet, { hooks: { SessionStart: touch("user-hook") } });
  const before = fs.readFileSync(path, "utf8");
  const own = {
    hooks: { SessionStart: touch("flag-hook") },
    permissions: { deny: ["Read(/key)"] },
  };
  fs.writeFileSync(join(fleet.cwd, "own.json"), `\uFEFF${JSON.stringify(own, null, 2)}\r\n`);
  fs.writeFileSync(join(fleet.cwd, "rules.md"), "HOUSE-RULES");
  fs.writeFileSync(join(fleet.cwd, "key"), "FILE-CONTENT");
  model.on(
    /TRY-THINGS/,
    "bestir ls",
    "bestir run --agent exec --name child - <<'EOF'\necho $((1 + 1))\nEOF",
    { tool: "Read", input: { file_path: join(fleet.cwd, "key") } },
    "touch made-without-asking",
  );
  const flags = ["--settings=own.json", "--append-system-prompt-file", "rules.md"];
  await fleet.run("claude", "boss", "TRY-THINGS", "--", "--permission-mode", "manual", ...flags);

  await expect.poll(() => model.calls).toHaveLength(4);
  await fleet.until("boss", { status: "blocked" });
  const { results, system } = model.calls.at(-1);
  expect(results[0]).toContain("boss");
  expect(results[1]).toContain("You will be woken");
  expect(results[2]).toMatch(/denied/);
  expect(system).toMatch(/HOUSE-RULES\s+# Bestir/);
  expect(fs.readdirSync(fleet.folder)).toEqual(expect.arrayContaining(["user-hook", "flag-hook"]));
  expect(fs.readFileSync(path, "utf8")).toBe(before);

  // The child's wake is due while the dialog is open, and nothing is typed into that.
  await fleet.untilWakes("boss", [{ state: "queued" }]);
  expect((await fleet.json(["screen", "boss"])).text).toContain("Do you want to proceed?");
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("Do you want to proceed?");
  me.press("\x1b");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  expect(fs.existsSync(join(fleet.cwd, "made-without-asking"))).toBe(false);
});

test("a trust dialog blocks the child by name, wakes the parent, and keeps the prompt", async () => {
  const { fleet, model } = await claudeFleet();
  model.on(/THE-TASK/, "bestir report done RESULT-42");
  await fleet.run("scripted", "boss", "wait 2");
  await fleet.run("claude", "worker", "THE-TASK", "--parent", "boss", "--cwd", fleet.bin);

  const { summary } = await fleet.until("worker", { status: "blocked" });
  expect(summary).toContain("Trust this folder?");
  await fleet.untilWakes("boss", [{ kind: "blocked", state: "answered" }]);
  expect(model.calls).toEqual([]);

  const me = person(fleet, ["attach", "worker"]);
  await me.sees("❯ No, exit");
  me.press("\x1b[B");
  await me.sees("❯ Yes");
  me.press("\r");
  await fleet.untilWakes("boss", [{ kind: "blocked" }, { kind: "done", state: "answered" }]);
});

test.each(["rewake", "hold"])(
  "a person talks to a supervisor, whose wake leaves their half-typed line alone (%s)",
  async (mode) => {
    const { fleet, model } = await claudeFleet({ BESTIR_CLAUDE_WAKE: mode });
    const gate = fleet.gate("child");
    model.on(/please delegate/, `bestir run --agent exec '${gate.wait}; echo RESULT-$((6 * 7))'`);
    const me = person(fleet, ["run", "--attach", "--name", "boss"]);
    await me.sees("Claude Code");
    await fleet.until("boss", { status: "idle" });
    expect(model.calls).toEqual([]);
    await me.enter("please delegate");
    await fleet.until("boss", { status: "waiting" });

    me.press("half a sent");
    await me.sees("half a sent");
    gate.open();
    await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
    await fleet.until("boss", { status: "idle" });
    await me.enter("ence of mine");
    await expect.poll(() => model.calls.at(-1).input).toContain("half a sentence of mine");
    expect(model.calls.at(-1).input).not.toContain("RESULT-42");

    const refused = await fleet.bestir(["abort", "boss"]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
    expect(await me.detach()).toBe(0);
    const boss = await fleet.until("boss", { status: "idle", pid: expect.any(Number) });
    expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
  },
);

test("after /clear, wakes go to the new conversation, warm and cold", async () => {
  const { fleet } = await claudeFleet();
  await fleet.run("claude", "boss", "LISTEN");
  const old = await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await me.enter("/clear");
  const cleared = { agentSessionId: expect.not.stringMatching(old.agentSessionId) };
  const boss = await fleet.until("boss", cleared);

  await fleet.run("exec", "first", "echo RESULT-1", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  await fleet.kill((await fleet.until("boss", { status: "idle" })).pid);
  await fleet.run("exec", "second", "echo RESULT-2", "--parent", "boss");
  await fleet.untilWakes("boss", [{}, { state: "answered", via: "cold" }]);
  expect(copiesOf("> RESULT-", inputsOf(fleet, boss))).toBe(2);
  expect(copiesOf("RESULT-", inputsOf(fleet, old))).toBe(0);
});

test("where the user has turned hooks off they stay off, and the wake comes cold", async () => {
  const { fleet } = await claudeFleet({ BESTIR_PATIENCE: "500ms" });
  writeUserSettings(fleet, { disableAllHooks: true });
  await fleet.run("claude", "boss", "LISTEN");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.run("exec", "child", "echo RESULT-42", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
  expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
});

test("a background task of the supervisor's own does not hold up a wake", async () => {
  const { fleet, model } = await claudeFleet();
  const input = { command: "sleep 600", run_in_background: true };
  model.on(/LISTEN/, { tool: "Bash", input });
  await fleet.run("claude", "boss", "LISTEN", "--", "--allowedTools", "Bash(sleep *)");
  const boss = await fleet.until("boss", { status: "waiting" });
  await fleet.run("exec", "child", "true", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  await fleet.until("boss", { status: "waiting", pid: boss.pid });
});

test("a child that is killed mid-turn is resumed and told so, without its prompt again", async () => {
  const { fleet, model } = await claudeFleet();
  fs.writeFileSync(join(fleet.cwd, "job.sh"), "echo $$ > pid; exec sleep 600");
  model.on(/THE-TASK/, "sh job.sh");
  model.on(/has been resumed/, "bestir report done recovered");
  await fleet.run("claude", "worker", "THE-TASK", "--", "--allowedTools", "Bash(sh job.sh)");
  const job = () => Number(fs.readFileSync(join(fleet.cwd, "pid"), "utf8"));
  await expect.poll(job).toBeGreaterThan(0);
  const worker = await fleet.until("worker", { items: [{ delivery: "answered" }] });
  await fleet.kill(worker.pid);

  await fleet.until("worker", { status: "done", agentSessionId: worker.agentSessionId });
  expect(copiesOf("THE-TASK", inputsOf(fleet, worker))).toBe(1);
  expect(isRunning(job())).toBe(false);
});

test("a flag that Claude Code does not know fails the session at once, in its words", async () => {
  const { fleet } = await claudeFleet();
  await fleet.run("claude", "worker", "THE-TASK", "--", "--no-such-flag");
  const { outcome } = await fleet.until("worker", { status: "failed" });
  expect(outcome.text).toContain("--no-such-flag");
  expect(fleet.logs().match(/"launched"/g)).toHaveLength(1);
});

test("after Esc on a wake's turn, the next wake still goes in warm", async () => {
  const { fleet, model } = await claudeFleet();
  model.on(/RESULT-1/, () => deferred().promise);
  await fleet.run("claude", "boss", "LISTEN");
  await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await fleet.run("exec", "first", "echo RESULT-1", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "recorded" }]);
  await me.sees("esc to interrupt");
  me.press("\x1b");
  await fleet.until("boss", { status: "idle" });

  await fleet.run("exec", "second", "echo RESULT-2", "--parent", "boss");
  await fleet.untilWakes("boss", [
    {},
    { state: expect.stringMatching(/recorded|answered/), via: "warm" },
  ]);
});
