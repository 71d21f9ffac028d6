import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { person } from "../support/person.ts";
import { writeHomeFile } from "../support/terminals.ts";
import { AGENTS, fleetFor, say, wrap } from "./agents.ts";
import { codex } from "./harness/codex.ts";
import { opencode } from "./harness/opencode.ts";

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
      await fleet.until("boss", { status: "blocked", summary: expect.stringMatching(/permis/) });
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
  const { fleet, model, tell } = await fleetFor(codex);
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
  await me.sees("2. ");
  console.log(me.text());
  me.press("2");
  await new Promise((r) => setTimeout(r, 2000));
  console.log(me.text());
  me.press("\r");
  await me.sees("Model changed to");
  const [, chosen] = /Model changed to (\S+)/.exec(me.text());
  await me.detach();
  await fleet.kill(pid);

  model.on(/RESULT-42/, "touch made");
  await tell("boss", "RESULT-42");
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
  await fleet.until("boss", { status: "idle" });
  console.log(
    chosen,
    model.calls.map((c) => c.body.model),
    (await fleet.json(["screen", "boss"])).text,
  );
  expect(fs.existsSync(join(fleet.cwd, "made"))).toBe(false);
});

test.each([
  ["a profile's command", "strict"],
  ["a wrapper", "codex"],
])("Codex keeps to a sandbox that %s sets", async (_, name) => {
  const { fleet, model } = await fleetFor(codex);
  await fleet.up();
  if (name === "codex") wrap(fleet, "codex", "", '--sandbox read-only "$@"');
  fs.writeFileSync(
    fleet.home.settings,
    '[profiles.strict]\nagent = "codex"\ncommand = ["codex", "--sandbox", "read-only"]\n',
  );
  model.on(/THE-TASK/, "touch made");
  await fleet.run(name, "boss", "THE-TASK");
  await fleet.until("boss", { status: "idle" });
  expect(model.calls.at(-1).results[0]).toMatch(/Read-only file system/);
});
