import * as fs from "node:fs";
import { join } from "node:path";
import { Bucket } from "@bestir/bus";
import { Claim } from "@bestir/protocol";
import { expect, test } from "vitest";
import { claudeFleet, inputsOf } from "./support/claude.ts";
import { isRunning } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";
import { mcpClient } from "./support/mcp.ts";
import { crash, Shell } from "./support/terminals.ts";

/** Claims to be done too early, and does the work only when a check sends it back. */
const script = (name, first = "") => `${first}\nreport done Early.\nwait\n$ touch ${name}\nLate.`;
const refusalOf = ({ code, stderr }) => (code === 0 ? null : stderr);
const messageOf = (promise) =>
  promise.then(
    () => null,
    ({ message }) => message,
  );

/** Every way that a session gets a process. Each starts one with a check, and gives its refusal or null. */
function doorsOf(fleet, model) {
  const { cwd } = fleet;
  const options = (name, check, first) => {
    return { name, agent: "scripted", prompt: script(name, first), cwd, checks: [check] };
  };
  const flags = (name, check) => ["--agent", "scripted", "--check", check, script(name)];
  const diesOnce = (name) => `$ [ -e ${name}.died ] || { touch ${name}.died; sleep 600; }`;
  const interrupted = (end) => async (name, check) => {
    const refusal = await messageOf(fleet.client.run(options(name, check, diesOnce(name))));
    if (refusal !== null) return refusal;
    await expect.poll(() => fs.existsSync(join(cwd, `${name}.died`))).toBe(true);
    await end(await fleet.until(name, { pid: expect.any(Number) }));
    return null;
  };
  let shell = null;

  return {
    cli: async (name, check) =>
      refusalOf(await fleet.bestir(["run", "--name", name, ...flags(name, check)])),
    sdk: (name, check) => messageOf(fleet.client.run(options(name, check))),
    async mcp(name, check) {
      const client = await mcpClient(fleet);
      const result = await client.callTool({ name: "dispatch", arguments: options(name, check) });
      return result.isError ? result.content[0].text : null;
    },
    async http(name, check) {
      const caller = await Caller.of(fleet);
      const { body } = await caller.call("POST", "/api/sessions", { body: options(name, check) });
      return body.error?.message ?? null;
    },
    async schedule(name, check) {
      const add = ["schedule", "add", name, "--every", "1s", ...flags(name, check)];
      const refusal = refusalOf(await fleet.bestir(add));
      if (refusal !== null) return refusal;
      await expect.poll(() => messageOf(fleet.client.show(name))).toBe(null);
      await fleet.client.schedules.remove(name);
      return null;
    },
    async adopt(name, check) {
      if (shell === null) {
        model.on(/was refused/, `touch ${name}; bestir report done Late.`);
        model.on(/ADOPTED-TASK/, "bestir report done Early.");
        shell = await Shell.open(fleet);
        await shell.type("OWN_KEY=kept claude --allowedTools Bash --model chosen BY-HAND");
      }
      const { snapshot } = await shell.shows({ agent: { state: "waiting", model: "scripted" } });
      const adopt = ["adopt", shell.id, "--name", name, "--check", check, "ADOPTED-TASK"];
      const refusal = refusalOf(await fleet.bestir(adopt));
      if (refusal !== null) return refusal;

      const session = await fleet.until(name, { status: "done" });
      expect(session.agentSessionId).toBe(snapshot.agent.sessionId);
      expect(inputsOf(fleet, session).join()).toMatch(/BY-HAND.*ADOPTED-TASK/s);
      expect(model.calls.at(-1).body.model).toBe("chosen");
      expect(fs.readFileSync(`/proc/${session.pid}/environ`, "utf8")).toContain("OWN_KEY=kept");
      // The person keeps their shell, from which nothing can bring that conversation back.
      expect(isRunning(snapshot.agent.pid)).toBe(false);
      await shell.until({ state: "active", restoreTarget: { kind: "none" } });
      return null;
    },
    revival: interrupted(({ pid }) => fleet.kill(pid)),
    restore: interrupted(() => crash(fleet, "pty-host")),
  };
}

test("through every door a session is claimed, watched and held to its checks", async () => {
  const { fleet, model } = await claudeFleet();
  await fleet.up();
  const claims = new Bucket(await fleet.bus(), "claims", Claim);

  for (const [door, enter] of Object.entries(doorsOf(fleet, model))) {
    expect(await enter(door, "git:clean"), door).toMatch(/cannot be evaluated.*'pr:REF merged'/);
    expect(await enter(door, `file:${door} exists`), door).toBe(null);
    // A schedule may have ticked again by now, so this is its first run.
    const { id, host } = (await fleet.client.list()).find(
      ({ name, agent }) => name === door && agent !== "pull",
    );
    await fleet.until(id, {
      outcome: { kind: "done", text: "Late.", evidence: expect.stringContaining("Checks passed") },
      exits: { revivals: 5 },
    });
    expect(await fleet.client.wakes(id), door).toMatchObject([{ kind: "refused" }]);
    const revivals = door === "revival" || door === "restore" ? 1 : 0;
    expect((await claims.get(`${host}.${id}`)).value, door).toMatchObject({ revivals });
  }
}, 400_000);
