import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, writeUserSettings } from "../support/claude.ts";
import { person } from "../support/person.ts";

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

test("a trust dialog blocks the child by name, wakes nobody, and keeps the prompt", async () => {
  const { fleet, model } = await claudeFleet();
  model.on(/THE-TASK/, "bestir report done RESULT-42");
  await fleet.run("scripted", "boss", "wait 2");
  const flags = ["--name", "worker", "--parent", "boss", "--cwd", fleet.bin];
  const { stderr } = await fleet.bestir(["run", ...flags, "THE-TASK"]);
  expect(stderr, "run says so at once").toMatch(/Trust this folder\?.*bestir attach/);

  const { summary } = await fleet.until("worker", { status: "blocked" });
  expect(summary).toContain("Trust this folder?");
  await fleet.untilWakes("boss", [{ kind: "blocked", state: "suppressed" }]);
  expect(model.calls).toEqual([]);

  const me = person(fleet, ["attach", "worker"]);
  await me.sees("❯ No, exit");
  me.press("\x1b[B");
  await me.sees("❯ Yes");
  me.press("\r");
  await fleet.untilWakes("boss", [{ kind: "blocked" }, { kind: "done", state: "answered" }]);
});

test("a person talks to a supervisor that holds its turn, whose wake leaves their half-typed line alone", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_CLAUDE_WAKE: "hold" });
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
