import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet } from "./support/claude.ts";
import { Fleet, isRunning } from "./support/fleet.ts";

const start = (fleet, name, prompt, options) =>
  fleet.client.run({ agent: "scripted", name, prompt, cwd: fleet.cwd, ...options });
const daemon = (name) => `$ setsid sleep 600 >/dev/null 2>&1 </dev/null & echo $! > ${name}.pid`;

test("each exit fails a session by name, wakes its parent once, and ends its processes", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await start(fleet, "boss", "wait 9");
  const exits = {
    idle: ["stop", { idleMs: 300 }],
    blocked: ["report blocked No key.", { blockedMs: 300 }],
    revivals: ["$ kill -9 $PPID", { revivals: 0 }],
    lifetime: ["$ sleep 600", { lifetimeMs: 1_000 }],
  };
  for (const [name, [script, limit]] of Object.entries(exits)) {
    await start(fleet, name, script, { parent: "boss", exits: limit });
  }
  for (const limit of Object.keys(exits)) {
    await fleet.until(limit, { outcome: { kind: "failed", limit }, hasProcesses: false });
  }
  const failures = (await fleet.client.wakes("boss")).filter(({ kind }) => kind === "failed");
  expect(failures.map(({ about }) => about.name).sort()).toEqual(Object.keys(exits).sort());
});

test("ending a session ends what its earlier processes left running, and nothing of another's", async () => {
  const fleet = new Fleet({ BESTIR_PARK_AFTER: "200ms" });
  await fleet.up();
  for (const name of ["old", "other"]) await start(fleet, name, `${daemon(name)}\nstop`);
  for (const name of ["old", "other"]) await fleet.until(name, { status: "idle", pid: null });
  const alive = () => ["old", "other"].map((name) => isRunning(Number(fleet.read(`${name}.pid`))));
  expect(alive()).toEqual([true, true]);

  const { id } = await fleet.json(["run", "--agent", "exec", "--supersedes", "old", "true"]);
  await fleet.until("old", { status: "superseded", supersededBy: id, hasProcesses: false });
  expect(alive()).toEqual([false, true]);
  await expect(start(fleet, "again", "stop", { supersedes: "old" })).rejects.toThrow(id);
  await fleet.client.abort("other");
  expect(alive()).toEqual([false, false]);
});

test("a session is not superseded under the eyes of a person", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const { id } = await start(fleet, "old", "sleep 600", { agent: "exec" });
  const { pid } = await fleet.until(id, { status: "working", pid: expect.any(Number) });
  const attachment = await fleet.client.attach(id, { size: null, onOutput() {} });
  const supersede = () => start(fleet, "new", "true", { agent: "exec", supersedes: id });
  await expect(supersede()).rejects.toThrow(/A person is attached to "old".*--force/);
  expect(await fleet.client.list()).toMatchObject([{ id, status: "working", pid }]);

  await fleet.client.abort(id, { force: true });
  await attachment.ended;
  await fleet.until(id, { supersededBy: (await supersede()).id });
});

test("under a cap of one, a tree three deep finishes, and no two of its leaves overlap", async () => {
  const fleet = new Fleet({ BESTIR_MAX_WORKING: "1" });
  await fleet.up();
  const gate = fleet.gate("first");
  await start(fleet, "first", gate.wait, { agent: "exec" });
  const leaf = (name) => `  dispatch ${name} exec\n    mkdir seat && sleep 0.2 && rmdir seat`;
  await start(
    fleet,
    "top",
    ["dispatch middle", ...["a", "b", "c"].map(leaf), "  wait 3", "wait"].join("\n"),
  );
  await fleet.until("first", { status: "working" });
  expect(await fleet.client.why("top")).toMatchObject({
    status: "queued",
    remedy: expect.stringContaining("max_working"),
  });
  gate.open();
  await fleet.until("top", { status: "done" });
  expect((await fleet.client.list()).map(({ status }) => status)).toEqual(Array(6).fill("done"));
});

test("a machine that sleeps past every limit revives nothing and ends nothing on waking", async () => {
  const fleet = new Fleet({ BESTIR_STALL_AFTER: "8s", BESTIR_LEASE: "1s" });
  const { services } = await fleet.up().then(() => fleet.json(["status"]));
  const gate = fleet.gate("work");
  await start(fleet, "worker", `$ ${gate.wait}`);
  const { pid } = await fleet.until("worker", {
    status: "working",
    items: [{ delivery: "recorded" }],
  });

  const pids = [...new Set([pid, ...services.map((service) => service.pid)])];
  const wakeAt = Date.now() + 9_000;
  for (const each of pids) process.kill(each, "SIGSTOP");
  await expect.poll(Date.now).toBeGreaterThan(wakeAt);
  for (const each of pids) process.kill(each, "SIGCONT");

  const noted = join(fleet.home.root, "sleeps-runner.json");
  await expect.poll(() => fs.existsSync(noted)).toBe(true);
  await start(fleet, "later", "true", { agent: "exec" }).then(() => fleet.client.wait("later"));
  gate.open();
  const worker = await fleet.until("worker", { status: "done", pid });
  expect(fleet.turnsOf(worker)).toHaveLength(1);
});

test("the time that an agent has been silent outlasts a restart of the runner", async () => {
  const fleet = new Fleet({ BESTIR_STALL_AFTER: "20s" });
  await fleet.up();
  await start(fleet, "worker", "$ sleep 600");
  const { id } = await fleet.until("worker", { status: "working" });
  const path = join(fleet.home.session(id), "stillness.json");
  const since = () => JSON.parse(fs.readFileSync(path, "utf8")).spells.silent.since;
  await expect.poll(() => fs.existsSync(path)).toBe(true);
  await fleet.kill(await fleet.pidOf("runner"));

  // An hour has gone by with no runner. The next has an hour's limit, and does not start it anew.
  const stored = fs.readFileSync(path, "utf8");
  fs.writeFileSync(path, stored.replaceAll(String(since()), String(since() - 3_600_000)));
  await fleet.up({ BESTIR_STALL_AFTER: "1h" });
  const turns = async () => fleet.turnsOf(await fleet.client.show(id)).at(-1);
  await expect.poll(turns).toContain("[bestir notice stall-");
});

test("--max-tokens ends a whole tree, tells its parent once, and admits nothing more to it", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_TOKEN_POLL: "100ms" });
  const gate = fleet.gate("spend");
  model.on(/THE-TASK/, gate.wait, "true", "sleep 600");
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("scripted", "top", "wait 9", "--parent", "boss", "--max-tokens", "5");
  await fleet.run("claude", "spender", "THE-TASK", "--parent", "top", "--", "--allowedTools=Bash");
  await expect.poll(() => model.calls).toHaveLength(1);
  await start(fleet, "bystander", "stop", { parent: "top" });

  gate.open();
  for (const name of ["top", "spender", "bystander"]) {
    await fleet.until(name, { outcome: { kind: "failed", limit: "tokens" }, hasProcesses: false });
  }
  await fleet.untilWakes("boss", [{ kind: "failed", state: "answered" }]);
  await expect(fleet.client.send("spender", "Go on.")).rejects.toThrow("has used 6 tokens");
});
