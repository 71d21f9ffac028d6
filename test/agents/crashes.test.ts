import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Replica } from "@bestir/bus";
import { spoolHoldsReportOf } from "@bestir/machine";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf } from "../support/claude.ts";
import { Fleet, isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { Tripwire } from "../support/tripwire.ts";

const SERVICES = ["producer", "fold", "wake-router", "runner"];

/** Each write on the way from a report to its receipt. The letter goes in before the last. */
const WRITES = {
  report: (child) => new RegExp(`^item\\..*\\.${child}\\..*\\.report-`),
  outcome: (child) => new RegExp(`^item\\..*\\.${child}\\..*\\.outcome$`),
  wake: (_, boss) => new RegExp(`^wake\\..*\\.${boss}\\.`),
  claim: (_, boss) => new RegExp(`^\\$KV\\.claims\\..*\\.${boss}$`),
  attempt: (_, boss) => new RegExp(`^item\\..*\\.${boss}\\..*\\.attempt-`),
  receipt: (_, boss) => new RegExp(`^item\\..*\\.${boss}\\..*\\.receipt-`),
};
const around = (writes) => writes.flatMap((write) => ["before", "after"].map((w) => [w, write]));
const EVERY_STEP = around(Object.keys(WRITES));
/** Being after one write and being before the next are the same to a service that makes neither. */
const EACH_GAP = [["before", "report"], ...EVERY_STEP.filter(([when]) => when === "after")];

/** A real Claude Code supervisor, on services that each run alone and reach the bus by a tripwire. */
async function supervisedFleet() {
  // With so short a lease, each delivery begins with a write to the claim.
  const { fleet, model } = await claudeFleet({ BESTIR_LEASE: "250ms" });
  await fleet.run("claude", "boss", "LISTEN");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.kill(await fleet.pidOf("runner"));
  const wire = await Tripwire.start(fleet);
  const start = (name) => fleet.service(name, { BESTIR_NATS_URL: wire.url });
  const pids = { nats: await fleet.pidOf("nats") };
  for (const name of SERVICES) pids[name] = (await start(name)).pid;

  const results = [];
  /** Has a child report, kills `victim` at the step, and sees the result arrive all the same. */
  async function crashAt(victim, [when, write], beforeReport = async () => {}) {
    const result = `RESULT-${results.length}-END`;
    results.push(result);
    const gate = fleet.gate(result);
    const prompt = `${gate.wait}; bestir report done ${result}`;
    const child = await fleet.client.run({
      agent: "exec",
      parent: boss.id,
      prompt,
      cwd: fleet.cwd,
    });
    await fleet.until(child.id, { status: "working" });
    await beforeReport();
    if (write === "claim") await leaseLapsed(fleet, boss);

    const tripped = wire.trip(when, WRITES[write](child.id, boss.id));
    gate.open();
    await tripped;
    await fleet.kill(pids[victim]);
    wire.release();
    if (victim === "nats") {
      pids.nats = (await fleet.up()).services.find(({ name }) => name === "nats").pid;
    } else pids[victim] = (await start(victim)).pid;

    const wakes = results.map(() => ({ kind: "done", state: "answered" }));
    await fleet.untilWakes(boss.id, wakes);
    const now = await fleet.until(boss.id, { status: "idle" });
    const inputs = inputsOf(fleet, boss);
    const copies = results.map((text) => copiesOf(text, inputs));
    expect(copies, `${victim} killed ${when} the ${write}`).toEqual(results.map(() => 1));
    return now;
  }
  return { fleet, model, boss, crashAt, results };
}

async function leaseLapsed(fleet, { host, id }) {
  const bus = await fleet.bus();
  const manager = await jetstreamManager(bus.nats);
  const last_by_subj = `$KV.claims.${host}.${id}`;
  const { expiresAt } = (await manager.streams.getMessage("KV_claims", { last_by_subj })).json();
  await expect.poll(() => Date.now()).toBeGreaterThan(expiresAt);
  await bus.close();
}

test.each([
  ["nats", EVERY_STEP],
  ["wake-router", EVERY_STEP],
  ["runner", EVERY_STEP],
  ["fold", EACH_GAP],
  ["producer", EACH_GAP],
])(
  "%s is killed at each step from report to receipt, and each result arrives once, warm",
  async (victim, steps) => {
    const { fleet, model, boss, crashAt, results } = await supervisedFleet();
    for (const step of steps) expect((await crashAt(victim, step)).pid).toBe(boss.pid);
    expect(await fleet.client.wakes()).toMatchObject(results.map(() => ({ via: "warm" })));
    expect(model.calls).toHaveLength(1 + results.length);
  },
  240_000,
);

test.each(["nats", "runner"])(
  "%s is killed at each step of a cold resume, and each result arrives once",
  async (victim) => {
    const { fleet, model, boss, crashAt, results } = await supervisedFleet();
    const park = async () => {
      await fleet.kill((await fleet.client.show(boss.id)).pid);
      await fleet.until(boss.id, { pid: null });
      await expect.poll(() => readdirSync(fleet.home.terminals)).toHaveLength(1);
    };
    for (const step of around(["claim", "attempt", "receipt"])) {
      expect((await crashAt(victim, step, park)).agentSessionId).toBe(boss.agentSessionId);
    }
    expect(await fleet.client.wakes()).toMatchObject(results.map(() => ({ via: "cold" })));
    expect(model.calls).toHaveLength(1 + results.length);
  },
  240_000,
);

test("a report made while everything but pty-host is dead arrives once after `up`", async () => {
  const { fleet, model } = await claudeFleet();
  const finish = deferred();
  model
    .on(/SUPERVISE/, "bestir run --name worker DO-THE-WORK")
    .on(/DO-THE-WORK/, () => finish.promise);
  await fleet.run("claude", "boss", "SUPERVISE");
  const boss = await fleet.until("boss", { status: "waiting" });
  const worker = await fleet.until("worker", { status: "working" });
  const ptyHost = await fleet.pidOf("pty-host");
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.kill(await fleet.pidOf("nats"));

  finish.resolve("bestir report done RESULT-42");
  await expect.poll(() => model.calls.at(-1).results[0]).toContain("saved on this host");
  const { started } = await fleet.up();
  expect(started).toEqual(["nats", ...SERVICES, "gateway"]);

  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
  expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
  expect([ptyHost, boss.pid, worker.pid].map(isRunning)).toEqual([true, true, true]);
  expect(await spoolHoldsReportOf(fleet.home, worker.id)).toBe(false);
});

test("a replay of the whole log, after the Msg-Id window, mints and delivers nothing", async () => {
  const { fleet, model } = await claudeFleet();
  await fleet.run("claude", "boss", "LISTEN");
  const windowMs = 100;
  let manager = await jetstreamManager((await fleet.bus()).nats);
  for (const name of ["ITEMS", "WAKES"]) {
    await manager.streams.update(name, { duplicate_window: windowMs * 1e6 });
  }
  for (const [index, kind] of ["done", "failed", "skipped"].entries()) {
    await fleet.run("exec", kind, `bestir report ${kind} RESULT-${index}`, "--parent", "boss");
    await fleet.until(kind, { status: kind, hasProcesses: false });
  }
  const heard = [{ state: "answered" }, { state: "answered" }, { state: "suppressed" }];
  await fleet.untilWakes("boss", heard);
  const boss = await fleet.until("boss", { status: "idle" });
  const lengths = () =>
    Promise.all(
      ["ITEMS", "WAKES"].map(async (s) => (await manager.streams.info(s)).state.messages),
    );
  const before = { lengths: await lengths(), calls: model.calls.length };
  // The passing of this time is itself the condition.
  await sleep(2 * windowMs);

  // Each service reads both logs from their first message whenever it starts.
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.kill(await fleet.pidOf("nats"));
  await fleet.up();
  await fleet.service("wake-router");
  // A router that had not seen its own wakes would mint each again, and the server must refuse.
  const bus = await fleet.bus();
  manager = await jetstreamManager(bus.nats);
  const replica = await Replica.open(bus, console);
  const minted = await Promise.all(replica.ledger.wakes.map((wake) => replica.mint(wake)));
  expect(minted).toEqual([false, false, false]);
  expect({ lengths: await lengths(), calls: model.calls.length }).toEqual(before);

  // A later wake shows that the runner has caught up, and that nothing came before it.
  await fleet.run("exec", "later", "echo RESULT-3", "--parent", "boss");
  await fleet.untilWakes("boss", [...heard, { state: "answered" }]);
  const inputs = inputsOf(fleet, boss);
  expect([0, 1, 2, 3].map((n) => copiesOf(`RESULT-${n}`, inputs))).toEqual([1, 1, 0, 1]);
  expect(model.calls).toHaveLength(before.calls + 1);
});

test("the link to a child's host is cut while it finishes, and on its return there is one wake", async () => {
  const near = new Fleet();
  await near.run("scripted", "boss", "wait 9");
  const wire = await Tripwire.start(near);
  const far = new Fleet({ BESTIR_NATS_URL: wire.url });
  mkdirSync(far.home.root);
  writeFileSync(join(far.home.root, "host.json"), '{"v":1,"host":"far"}');
  for (const name of ["pty-host", "producer", "runner"]) await far.service(name);
  const gate = far.gate("go");
  const command = `${gate.wait}; bestir report done RESULT-42`;
  const child = await near.run("exec", "child", command, "--parent", "boss", "--host", "far");
  await near.until(child, { status: "working", host: "far" });

  const cut = wire.trip("before", /^req\.far\.report$/);
  gate.open();
  await cut;
  await expect.poll(() => spoolHoldsReportOf(far.home, child)).toBe(true);
  expect(await near.client.show(child)).toMatchObject({ status: "unknown" });
  wire.release();

  await near.until(child, { status: "done", pid: null });
  await near.untilWakes("boss", [{ kind: "done", state: "answered" }]);
  expect(copiesOf("RESULT-42", near.turnsOf(await near.client.show("boss")))).toBe(1);
});
