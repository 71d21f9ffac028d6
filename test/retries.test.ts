import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";
import { mcpClient } from "./support/mcp.ts";

/** A fleet whose wake-router is a process of the test's own, which nothing restarts. */
async function fleetWithOwnRouter() {
  const fleet = new Fleet({ BESTIR_AUTOSTART: "false" });
  fleet.start("bestir", ["serve", "bus"]);
  await expect.poll(() => fleet.bus().then(Boolean, () => false)).toBe(true);
  await fleet.service("pty-host");
  const names = ["wake-router", "runner", "producer", "fold", "gateway"];
  const [router] = await Promise.all(names.map((name) => fleet.service(name)));
  return { fleet, router };
}

const append = (word) => `echo ${word} >> ran`;
const ran = (fleet) => fleet.read("ran").trim().split("\n").sort();

test("every client that gives up names a key, with which a repeat starts nothing twice", async () => {
  const { fleet, router } = await fleetWithOwnRouter();
  const { cwd, client } = fleet;
  const http = await Caller.of(fleet);
  const lead = await fleet.run("pull", "lead", "Lead.");
  const asLead = { env: { BESTIR_SESSION: lead } };
  const mcp = await mcpClient(fleet, asLead);
  const exec = (word, key) => ({ agent: "exec", prompt: append(word), cwd, key });
  const command = (words, options) => async (key) => {
    const keyed = key === undefined ? [] : ["--key", key];
    return (await fleet.bestir([...words, ...keyed], options)).stderr;
  };
  const doors = [
    command(["run", "--agent", "exec", append("cli")]),
    command(["term", "new", "--shell", "sh"]),
    command(["schedule", "add", "nightly", "--every", "1d", "--agent", "exec", "true"]),
    command(["await", "time", "1h"], asLead),
    command(["ask", "Which?"], asLead),
    (key) =>
      client.run(exec("sdk", key)).then(
        () => "",
        ({ message }) => message,
      ),
    async (key) =>
      (await http.call("POST", "/api/sessions", { body: exec("http", key) })).body.error?.message ??
      "",
    async (key) => {
      const result = await mcp.callTool({ name: "dispatch", arguments: exec("mcp", key) });
      return result.isError ? result.content[0].text : "";
    },
  ];

  // The requests wait in its socket, and take effect after their callers have given up.
  router.kill("SIGSTOP");
  const complaints = await Promise.all(doors.map((door) => door()));
  router.kill("SIGCONT");
  const keys = complaints.map((text) => /may have started.*key "?(\w+)/.exec(text)?.[1]);
  expect(keys, complaints.join("\n")).not.toContain(undefined);
  await expect.poll(() => client.list()).toHaveLength(5);

  expect((await Promise.all(doors.map((door, at) => door(keys[at])))).join("")).toBe("");
  await expect.poll(() => fs.existsSync(join(cwd, "ran")) && ran(fleet).length).toBe(4);
  expect(await client.list()).toHaveLength(5);
  expect((await client.terminals.list()).filter(({ session }) => !session)).toHaveLength(1);
  expect((await client.show(lead)).waits).toHaveLength(2);
}, 120_000);

test("a send rides out a restart of the bus, and its key makes it happen once", async () => {
  const fleet = new Fleet({ BESTIR_RESTART: "true" });
  const id = await fleet.run("exec", "job", "true");
  await fleet.until(id, { status: "done" });
  await fleet.kill(await fleet.pidOf("nats"));
  const { item } = await fleet.client.send(id, append("sent"), "queue", { key: "k" });

  const again = await fleet.bestir(["send", "job", "--key", "k", append("sent")]);
  expect(again.stdout).toContain(`Nothing was sent: item ${item}`);
  expect((await fleet.client.wait(id)).items).toHaveLength(2);
  expect(ran(fleet)).toEqual(["sent"]);
});

test("after `down`, a wait says that it does not know, and a send that nothing was started", async () => {
  const fleet = new Fleet();
  const id = await fleet.run("exec", "job", fleet.gate("never").wait);
  await fleet.until(id, { status: "working" });
  const looks = [];
  const stop = new AbortController();
  const onLook = (session) => looks.push(session);
  const waiting = fleet.client.wait(id, { onLook, signal: stop.signal }).catch(() => {});
  await expect.poll(() => looks.length).toBeGreaterThan(0);
  await fleet.json(["down"]);
  await expect
    .poll(() => looks.at(-1))
    .toMatchObject({ status: "unknown", summary: expect.stringContaining("not answering") });
  stop.abort();
  await waiting;

  const { stderr } = await fleet.bestir(["send", id, "More."]);
  expect(stderr).toMatch(/not answering.*bestir up/);
  expect(stderr).not.toContain("may have started");
});

test("a command that needs the current folder says in one line that it has been deleted", async () => {
  const fleet = new Fleet();
  fleet.launcher = ["sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh"];
  onTestFinished(() => {
    fleet.launcher = [];
  });
  for (const words of [
    ["run", "--agent", "exec", "true"],
    ["term", "new"],
    ["schedule", "add", "nightly", "--every", "1d", "true"],
    ["await", "ci"],
    ["backup"],
  ]) {
    expect(await fleet.bestir(words), words[0]).toMatchObject({
      code: 1,
      stderr: "bestir: The current folder has been deleted. Change to one that exists.\n",
    });
  }
  const { id } = await fleet.json(["run", "--agent", "exec", "--cwd", fleet.cwd, "true"]);
  await fleet.until(id, { status: "done" });
});
