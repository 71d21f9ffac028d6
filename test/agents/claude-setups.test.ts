import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, writeUserSettings } from "../support/claude.ts";
import { person } from "../support/person.ts";
import { say, wrap } from "./agents.ts";

function writeProjectFile(fleet, name, text) {
  const path = join(fleet.cwd, name);
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, typeof text === "string" ? text : JSON.stringify(text));
}

const screenOf = async (fleet, id) => (await fleet.json(["screen", id])).text;

test.each([
  ["warm", {}],
  ["cold", { disableAllHooks: true }],
])("an offer between turns holds no wake, which goes in %s", async (via, settings) => {
  const { fleet } = await claudeFleet(via === "cold" ? { BESTIR_PATIENCE: "1s" } : {});
  writeUserSettings(fleet, { permissions: { defaultMode: "acceptEdits" }, ...settings });
  await fleet.run("claude", "boss", "LISTEN");
  await expect.poll(() => screenOf(fleet, "boss")).toContain("Make auto mode your default");
  await fleet.run("exec", "child", "echo RESULT-42", "--parent", "boss");

  await fleet.untilWakes("boss", [{ state: "answered", via }]);
  const boss = await fleet.until("boss", { status: "idle", items: [{ report: null }] });
  expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
});

test("a project's Stop hook that always blocks is given up on, as by Claude Code alone", async () => {
  const { fleet, model } = await claudeFleet();
  const hooks = [{ type: "command", command: "echo NOT-YET >&2; exit 2" }];
  writeProjectFile(fleet, ".claude/settings.json", { hooks: { Stop: [{ hooks }] } });
  await fleet.run("claude", "boss", "LISTEN");
  await expect.poll(() => screenOf(fleet, "boss")).toContain("8 times in a row");
  expect(model.calls).toHaveLength(9);

  await fleet.run("exec", "child", "true", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  await expect.poll(() => model.calls).toHaveLength(18);
  await fleet.until("boss", { status: "idle" });
  expect(model.calls).toHaveLength(18);
});

test.each([
  ["--permission-mode=acceptEdits", "SIGKILL"],
  ["--dangerously-skip-permissions", "SIGTERM"],
])(
  "a resume keeps the mode and model that a person chose after %s and %s",
  async (flag, signal) => {
    const { fleet, model } = await claudeFleet({ IS_SANDBOX: "1" });
    writeUserSettings(fleet, { skipDangerousModePermissionPrompt: true });
    await fleet.run("claude", "boss", "LISTEN", "--", flag, "--model", "haiku");
    const { pid } = await fleet.until("boss", { status: "idle" });
    const me = person(fleet, ["attach", "boss"]);
    await me.sees("That is all");
    await say(me, "/model sonnet");
    await expect.poll(me.text).toMatch(/Switch model\?|Set model to/);
    me.press("\r");
    await me.sees("Set model to");
    const mode = () => /(\w+ \w+) on\b[^\n]*\s*$/.exec(me.text())?.[1];
    await expect.poll(mode).toBeDefined();
    for (let before = mode(); before !== "plan mode"; before = mode()) {
      me.press("\x1b[Z");
      await expect.poll(() => mode() ?? before).not.toBe(before);
    }
    await me.detach();
    process.kill(pid, signal);
    await fleet.until("boss", { pid: null });

    await fleet.run("exec", "child", "true", "--parent", "boss");
    await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
    expect(await screenOf(fleet, "boss")).toContain("plan mode on");
    expect(model.calls.at(-1).body.model).toContain("sonnet");
  },
);

test.each([
  ["before", '--settings strict.json "$@"'],
  ["after", '"$@" --settings strict.json'],
])("a rule holds that a wrapper adds %s Bestir's flags, and so do the hooks", async (_, words) => {
  const { fleet, model } = await claudeFleet();
  writeProjectFile(fleet, "strict.json", { permissions: { deny: ["Bash(touch *)"] } });
  wrap(fleet, "claude", "", words);
  model.on(/THE-TASK/, "touch made");
  await fleet.run("claude", "boss", "THE-TASK", "--", "--permission-mode", "acceptEdits");
  await fleet.until("boss", { status: "idle" });
  expect(model.calls.at(-1).results[0]).toMatch(/denied/);
  await fleet.run("exec", "child", "true", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
});

test("an agent that keeps no record is reported, and is not given its prompt again", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_PATIENCE: "500ms" });
  wrap(fleet, "claude", "export CLAUDE_CODE_SKIP_PROMPT_HISTORY=1");
  await fleet.run("claude", "boss", "LISTEN");
  await expect.poll(async () => (await fleet.bestir(["inbox"])).stdout).toContain("cannot tell");
  expect(model.calls).toHaveLength(1);
});

test("a slash command expands once, from run and from send, and other text stays text", async () => {
  const { fleet, model } = await claudeFleet();
  writeProjectFile(fleet, ".claude/commands/ship.md", "SHIP <$ARGUMENTS> NOW");
  const answered = (count) =>
    fleet.until("boss", { status: "idle", items: Array(count).fill({ delivery: "answered" }) });
  const { item } = await fleet.json(["run", "--name", "boss", "/ship 42"]);
  await answered(1);
  expect(JSON.stringify(model.calls[0].body.messages)).toContain(`[bestir item ${item}]`);

  const texts = ["/ship 43", "/healthz returns 500", "/tmp is full", "/etc/hosts is wrong"];
  for (const [index, text] of texts.entries()) {
    await fleet.client.send("boss", text);
    await answered(index + 2);
  }
  await fleet.kill((await fleet.client.show("boss")).pid);
  await fleet.run(
    "exec",
    "child",
    "printf '/ship 1\\n[bestir item x] a\\n/ship 2'",
    "--parent",
    "boss",
  );
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);

  const expected = ["SHIP <42> NOW", "SHIP <43> NOW", ...texts.slice(1), "> /ship 2"];
  expect(model.calls.map(({ input }) => input)).toEqual(
    expected.map((text) => expect.stringContaining(text)),
  );
  expect(copiesOf("SHIP <", inputsOf(fleet, await fleet.client.show("boss")))).toBe(2);
});
