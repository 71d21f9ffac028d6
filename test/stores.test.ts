import * as fs from "node:fs";
import { join } from "node:path";
import { Bucket } from "@bestir/bus";
import { operations, requestSubject, Unavailable } from "@bestir/protocol";
import { expect, test } from "vitest";
import * as z from "zod";
import { Fleet } from "./support/fleet.ts";
import { crash, Shell } from "./support/terminals.ts";
import { Tripwire } from "./support/tripwire.ts";

const LATER = { later: { kept: true } };
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** As a newer version might leave it: with one more field in every object, however deep. */
function marked(value) {
  if (!isObject(value)) return value;
  const fields = Object.entries(value).map(([name, inner]) => [name, marked(inner)]);
  return { ...Object.fromEntries(fields), ...LATER };
}

const start = (fleet, name, prompt, options) =>
  fleet.client.run({ agent: "scripted", name, prompt, cwd: fleet.cwd, ...options });

test("what a newer version stored survives each read-modify-write, at any depth", async () => {
  const fleet = new Fleet({ BESTIR_REVIVAL_BACKOFF: "1ms" });
  await fleet.up();
  const revived = async ({ pid }) => {
    await fleet.kill(pid);
    await expect
      .poll(async () => [null, pid].includes((await fleet.client.show("worker")).pid))
      .toBe(false);
    return fleet.until("worker", { status: "working" });
  };
  await start(fleet, "worker", "$ sleep 600");
  const worker = await revived(await fleet.until("worker", { status: "working" }));
  const shell = await Shell.open(fleet);
  await fleet.client.halt("off");
  const tick = { name: "tick", agent: "exec", prompt: "true", exits: { nudges: 1 } };
  await fleet.client.schedules.add({ ...tick, cwd: fleet.cwd, when: { everyMs: 1_000 } });
  await fleet.bestir(["down"]);
  const files = ["bus.json", `terminals/${shell.id}/terminal.json`].map((name) =>
    join(fleet.home.root, name),
  );
  const read = (path) => JSON.parse(fs.readFileSync(path, "utf8"));
  await fleet.kill(await fleet.pidOf("pty-host"));
  for (const path of files) fs.writeFileSync(path, JSON.stringify(marked(read(path))));
  await fleet.up();

  const bus = await fleet.bus();
  const keys = [
    ["claims", `${worker.host}.${worker.id}`, { revived: LATER }],
    ["control", "halt", {}],
    ["control", "schedule.tick", { plan: { ...LATER, cadence: LATER, exits: LATER } }],
    ["restore", shell.key, { memory: LATER }],
  ];
  const checks = [];
  await fleet.until("worker", { status: "working" });
  for (const [name, key, deep] of keys) {
    const bucket = new Bucket(bus, name, z.unknown());
    const mark = () =>
      bucket.get(key).then(({ value, revision }) => bucket.replace(key, marked(value), revision));
    let revision = null;
    while (revision === null) revision = await mark();
    checks.push(async () => {
      await expect
        .poll(async () => (await bucket.get(key)).revision, { message: key })
        .toBeGreaterThan(revision);
      expect((await bucket.get(key)).value, key).toMatchObject({ ...LATER, ...deep });
    });
  }
  await crash(fleet, "runner");
  await revived(await fleet.until("worker", { status: "working" }));
  await fleet.client.halt("pause");
  await shell.until({ state: "active" });
  await shell.type("cd /");
  for (const check of checks) await check();
  expect(files.map(read)).toMatchObject([LATER, LATER]);
});

test("with each read of the bus failing in turn, a request fails or tells the truth", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet);
  await fleet.client.schedules.add({
    name: "daily",
    agent: "exec",
    prompt: "true",
    when: { everyMs: 86_400_000 },
  });
  const boss = await start(fleet, "boss", "dispatch kid\n  $ sleep 600\n$ bestir ask Which\nwait", {
    grant: { depth: 1 },
  });
  await fleet.until("boss", { status: "waiting", waits: [{}] });
  const kid = await fleet.until("kid", { status: "working" });
  await start(fleet, "over", "true", { agent: "exec", parent: "kid" });
  await fleet.until("over", { hasProcesses: false, status: "done" });
  await fleet.client.halt("pause");

  await fleet.kill(await fleet.pidOf("wake-router"));
  await Promise.all(["producer", "fold", "runner"].map((name) => fleet.service(name)));
  const wire = await Tripwire.start(fleet);
  await fleet.service("wake-router", { BESTIR_NATS_URL: wire.url });
  await shell.until({ state: "active" });
  await fleet.until("kid", { status: "working" });
  const bus = await fleet.bus();
  const ask = (name, request) =>
    bus.request(requestSubject(kid.host, name), operations[name], { caller: null, ...request });

  const launch = { id: "new", item: "new-1", host: kid.host, agent: "exec", args: [], cwd: "/" };
  const child = { ...launch, name: null, parent: null, subscribe: "results", prompt: "true" };
  const done = { v: 1, host: kid.host, session: boss.id, item: boss.item, at: 0, type: "report" };
  const statuses = ({ rows }) => rows.map(({ status, state }) => status ?? state);
  const count = (reply) => (reply.rows ?? reply).length;
  const requests = [
    ["show", { target: "kid" }, ({ status, pid }) => [status, pid]],
    ["why", { target: "kid" }, ({ status }) => status],
    ["list", { from: 0 }, statuses],
    ["wakes", { target: null, from: 0 }, count],
    ["inbox", { after: "" }, count],
    ["terminals", { after: "" }, statuses],
    ["schedule-list", {}, count],
    ["halt", { mode: null }, ({ mode }) => mode],
    ["dispatch", { ...child, caller: kid.id }, () => "allowed"],
    ["send", { to: "kid", item: "more", text: "x", ifBusy: "reject" }, () => "allowed"],
    ["report", { ...done, id: "early", kind: "done", text: "", by: "agent" }, () => "allowed"],
  ];
  let failuresMet = 0;
  for (const [name, request, gist] of requests) {
    const answer = () =>
      ask(name, request).then(
        (reply) => [gist(reply)].flat(),
        (error) => (error instanceof Unavailable ? null : ["refused"]),
      );
    wire.reads.clear();
    const truth = await answer();
    expect(truth, name).not.toContain("allowed");
    expect(truth, name).not.toContain(0);
    for (const read of [...wire.reads]) {
      wire.failing = read;
      const told = await answer();
      wire.failing = null;
      if (told === null) failuresMet++;
      const known = (told ?? truth).map((value, at) => (value === "unknown" ? truth[at] : value));
      expect(known, `${name}, with ${read} failing`).toEqual(truth);
    }
  }
  expect(failuresMet).toBeGreaterThanOrEqual(requests.length);
});

test("with each of a runner's reads failing in turn, a wake waits, and then goes in once", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await start(fleet, "boss", "wait 99");
  let boss = await fleet.until("boss", { status: "idle" });
  await fleet.kill(await fleet.pidOf("runner"));
  await Promise.all(["producer", "fold", "wake-router"].map((name) => fleet.service(name)));
  const wire = await Tripwire.start(fleet);
  let runner = await fleet.service("runner", { BESTIR_NATS_URL: wire.url });
  const news = await start(fleet, "news", "any", { agent: "pull", parent: "boss" });
  let rounds = 0;

  /** `fault` breaks one read and gives the way to mend it. The parent's process dies meanwhile. */
  async function round(fault, hasFailed) {
    const result = `RESULT-${++rounds}.`;
    const { item } = rounds === 1 ? news : await fleet.client.send("news", "more");
    await fleet.kill(runner.pid);
    await fleet.kill(boss.pid);
    const mend = fault();
    const report = { v: 1, host: boss.host, session: news.id, item, at: 0, type: "report" };
    const done = { ...report, id: `done-${rounds}`, kind: "done", text: result, by: "agent" };
    await (await fleet.bus()).request(requestSubject(boss.host, "report"), operations.report, done);
    runner = fleet.start("bestir-runner", [], { env: { BESTIR_NATS_URL: wire.url } });
    await expect.poll(hasFailed).toBe(true);
    expect(await fleet.client.show("boss")).toMatchObject({ outcome: null, deadWakes: 0 });

    mend();
    await fleet.untilWakes("boss", Array(rounds).fill({ state: "answered" }));
    boss = await fleet.until("boss", { status: "idle" });
    const turns = fleet.turnsOf(boss);
    expect([turns.length, turns.at(-1).includes(result)]).toEqual([1 + rounds, true]);
  }

  await round(
    () => () => {},
    () => true,
  );
  const reads = [...wire.reads].filter((read) => read.startsWith("$JS"));
  expect(reads.join()).toMatch(/MSG.GET.KV_claims/);
  for (const read of reads) {
    const fault = () => {
      Object.assign(wire, { failing: read, failures: 0 });
      return () => Object.assign(wire, { failing: null });
    };
    await round(fault, () => wire.failures > 0);
  }
  for (const name of ["environment.json", `${boss.agentSessionId}.jsonl`]) {
    const path = join(fleet.home.session(boss.id), name);
    const fault = () => {
      fs.renameSync(path, `${path}.aside`);
      fs.mkdirSync(path);
      return () => {
        // The runner is held still, so that it never sees the file absent.
        runner.kill("SIGSTOP");
        fs.rmdirSync(path);
        fs.renameSync(`${path}.aside`, path);
        runner.kill("SIGCONT");
      };
    };
    await round(fault, async () =>
      (runner.output.stderr + (await fleet.client.show("boss")).summary).includes("EISDIR"),
    );
  }
}, 400_000);
