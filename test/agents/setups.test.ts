import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLines } from "../support/fleet.ts";
import { person } from "../support/person.ts";
import { Shell, writeHomeFile } from "../support/terminals.ts";
import { AGENTS, fleetFor, say, wrap } from "./agents.ts";
import { codex, rolloutOf } from "./harness/codex.ts";
import { opencode } from "./harness/opencode.ts";

const rolloutSettings = (fleet, session) =>
  readLines(rolloutOf(fleet, session)).findLast(({ type }) => type === "turn_context").payload;

test.each(AGENTS)(
  "$kind behind a wrapper that moves its home is read and resumed there, and asks before `bestir term`",
  async (agent) => {
    const { fleet, model, start, tell } = await fleetFor(agent);
    const moved = join(fleet.folder, "moved");
    fs.renameSync(fleet.env.HOME, moved);
    fs.mkdirSync(fleet.env.HOME);
    wrap(fleet, agent.kind, `export HOME=${moved}`);
    model.on(/RESULT-42/, "bestir ls --json", "bestir term new");
    await start("boss", "LISTEN");
    const { pid, agentSessionId } = await fleet.until("boss", { status: "idle" });
    await fleet.kill(pid);
    await tell("boss", "RESULT-42");

    await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
    await expect.poll(() => model.callsOf("LISTEN").at(-1).results[0]).toContain(agentSessionId);
    if (agent === codex) {
      await expect.poll(() => model.calls.at(-1).results[1]).toContain("Ask to run it outside");
    } else
      await fleet.until("boss", {
        status: "blocked",
        summary: expect.stringMatching(/bestir term new/),
      });
    expect(await fleet.json(["stats", "boss"])).toMatchObject({
      sessions: [{ tokens: { is: "known" } }, {}],
    });
  },
);

test("opencode expands a slash command once, and takes one that it does not know as text", async () => {
  const { fleet, model, start } = await fleetFor(opencode);
  writeHomeFile(fleet, ".config/opencode/commands/ship.md", "SHIP <$ARGUMENTS> NOW");
  await start("boss", "/ship 42");
  await fleet.until("boss", { status: "idle", items: [{ delivery: "answered" }] });
  await fleet.client.send("boss", "/healthz returns 500");
  await fleet.until("boss", { status: "idle", items: [{}, { delivery: "answered" }] });
  expect(model.calls.map(({ input }) => input)).toEqual([
    expect.stringContaining("SHIP <42> NOW"),
    expect.stringContaining("/healthz returns 500"),
  ]);
});

test("a resumed Codex keeps the model and the permissions that a person chose", async () => {
  const { fleet, tell } = await fleetFor(codex);
  await fleet.run(
    "codex",
    "boss",
    "LISTEN",
    "--",
    "--sandbox",
    "danger-full-access",
    "-m",
    "first",
  );
  const { pid } = await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await say(me, "/permissions");
  await me.sees("4. Read Only");
  me.press("4");
  await me.sees("requested: Read Only");
  await say(me, "/model");
  await me.sees("Select Model");
  me.press("2");
  await me.sees("s session");
  me.press("s");
  await me.sees("Model changed to");
  const [, chosen] = /Model changed to (\S+)/.exec(me.text());
  await me.detach();
  await fleet.kill(pid);

  await tell("boss", "RESULT-42");
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
  await fleet.until("boss", { status: "idle" });
  expect(rolloutSettings(fleet, await fleet.client.show("boss"))).toMatchObject({
    model: chosen,
    sandbox_policy: { type: "read-only" },
  });
});

test("Codex keeps to a sandbox in a profile's command, and one that a wrapper adds is refused", async () => {
  const { fleet, model } = await fleetFor(codex);
  await fleet.up();
  const profile = 'agent = "codex"\ncommand = ["codex", "--sandbox", "read-only"]';
  fs.writeFileSync(fleet.home.settings, `[profiles.strict]\n${profile}\n`);
  model.on(/THE-TASK/, "touch made");
  await fleet.run("strict", "boss", "THE-TASK");
  await fleet.until("boss", { status: "idle" });
  expect(model.calls.at(-1).results[0]).toMatch(/Read-only file system/);

  wrap(fleet, "codex", "", '--sandbox read-only "$@"');
  await fleet.run("codex", "wrapped", "THE-TASK");
  const { outcome } = await fleet.until("wrapped", { status: "failed" });
  expect(outcome.text).toContain("A wrapper script gives codex --sandbox");
  expect(fs.existsSync(join(fleet.cwd, "made"))).toBe(false);
});

test("a restored Codex keeps the permissions that a person chose", async () => {
  const { fleet, model } = await fleetFor(codex);
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type("codex --no-daemon --sandbox danger-full-access -m first LISTEN");
  const { agent } = (await shell.shows({ agent: { state: "waiting", model: "first" } })).snapshot;
  const me = person(fleet, ["attach", shell.id]);
  await me.sees("That is all");
  await say(me, "/permissions");
  await me.sees("4. Read Only");
  me.press("4");
  await expect.poll(me.text).toMatch(/(requested:|updated to) Read Only/);
  await me.detach();

  await shell.sleep();
  await shell.wake();
  await shell.shows({ agent: { sessionId: agent.sessionId, state: "waiting" } });
  const back = person(fleet, ["attach", shell.id]);
  await back.sees("That is all");
  await say(back, "AGAIN");
  await expect.poll(() => model.calls).toHaveLength(2);
  expect(rolloutSettings(fleet, { agentSessionId: agent.sessionId })).toMatchObject({
    model: "first",
    sandbox_policy: { type: "read-only" },
  });
});
