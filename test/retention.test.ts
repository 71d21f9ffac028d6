import * as fs from "node:fs";
import { Bus, busAddress, Replica } from "@bestir/bus";
import { headerFor } from "@bestir/core";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Tripwire } from "./support/tripwire.ts";

const QUIET = { warn() {} };
const SUPERVISOR = "dispatch job exec\n  echo hello\nwait\nreport done all is well";

/** What the disk stores hold that names one of these sessions. */
async function subjectsOf(fleet, ids) {
  const { streams } = await jetstreamManager((await fleet.bus()).nats);
  const lists = ["ITEMS", "WAKES", "KV_claims"].map(async (name) =>
    Object.keys((await streams.info(name, { subjects_filter: ">" })).state.subjects ?? {}),
  );
  return (await Promise.all(lists)).flat().filter((name) => ids.some((id) => name.includes(id)));
}

function untilClosed({ client }) {
  return expect
    .poll(() => client.prune({ olderThanMs: 0, dryRun: true }))
    .toMatchObject({ trees: 1 });
}

async function closedTree(fleet, key) {
  const { id } = await fleet.client.run({ agent: "scripted", prompt: SUPERVISOR, key, cwd: "/" });
  await fleet.until(id, { status: "done" });
  await fleet.client.abort(id);
  const ids = [id, (await fleet.client.list()).find(({ parent }) => parent === id).id];
  await untilClosed(fleet);
  return ids;
}

test("pruning removes a closed tree everywhere, keeps live work, and leaves its key taken", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const ids = await closedTree(fleet, "once");
  const { client } = fleet;
  const live = await client.run({ agent: "exec", prompt: "sleep 600", cwd: "/" });
  await fleet.until(live.id, { status: "working" });
  expect(await client.prune()).toMatchObject({ trees: 0, olderThanMs: 30 * 86_400_000 });
  expect(await client.prune({ olderThanMs: 0, dryRun: true })).toMatchObject({ sessions: 2 });
  expect(await client.list()).toHaveLength(3);

  const { stdout } = await fleet.bestir(["prune", "--older-than", "0s"]);
  expect(stdout).toBe("Pruned 1 closed tree, with 2 sessions.\n");
  expect(await subjectsOf(fleet, ids)).toEqual([]);
  await expect.poll(() => fs.readdirSync(fleet.home.sessions)).toEqual([live.id]);
  expect(await client.wakes()).toEqual([]);

  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.up({ BESTIR_RETENTION: "1s" });
  const again = await client.run({ agent: "exec", prompt: "true", key: "once", cwd: "/" });
  expect(again).toMatchObject({ id: ids[0], pruned: true });
  await expect(client.send(ids[0], "More.")).rejects.toThrow("has been pruned");
  expect(await client.list()).toMatchObject([{ id: live.id, status: "working" }]);

  await client.abort(live.id);
  await expect.poll(() => client.list()).toEqual([]);
});

test("a kill at any step of a prune, or a follow-up at that moment, loses and repeats nothing", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const { client } = fleet;
  const ids = await closedTree(fleet, "once");
  const replica = await Replica.open(await fleet.bus(), QUIET);
  const wire = await Tripwire.start(fleet);
  await fleet.kill(await fleet.pidOf("runner"));
  const startRouter = () => fleet.start("bestir-wake-router", [], { env });
  const env = { BESTIR_NATS_URL: wire.url, BESTIR_RETENTION: "1ms" };

  // A follow-up that gets in ahead of the mark keeps the tree.
  let tripped = wire.trip("before", /^item\._\.retirement/);
  let router = startRouter();
  await tripped;
  const header = { ...headerFor(replica.ledger.sessions.get(ids[0]), Date.now()), item: "late" };
  await replica.append({ ...header, type: "dispatch", prompt: "More.", from: null });
  wire.release();
  expect(await client.prune({ olderThanMs: 0 })).toMatchObject({ trees: 0 });
  expect(await client.show(ids[0])).toMatchObject({ status: "queued" });

  // The first purge is that of the sources, and the one after the wakes is that of the receipts.
  const steps = [/PURGE\.ITEMS$/, /PURGE\.WAKES$/, /PURGE\.ITEMS$/, /PURGE\.KV_claims$/];
  const counts = [];
  tripped = wire.trip("before", steps[0]);
  await replica.append({ ...header, type: "abort", id: "enough", from: null, force: false });
  for (const next of [...steps.slice(1), null]) {
    await tripped;
    await fleet.kill(router.pid);
    counts.push((await subjectsOf(fleet, ids)).length);
    const fresh = await Replica.open(await fleet.bus(), QUIET);
    expect([fresh.ledger.sessions.size, fresh.ledger.wakes, fresh.setAside]).toEqual([0, [], []]);
    wire.release();
    if (next === steps[2]) {
      await (await jetstreamManager((await fleet.bus()).nats)).streams.purge("WAKES");
    }
    tripped = next && wire.trip("before", next);
    router = startRouter();
  }
  expect(new Set(counts).size).toBe(steps.length);
  await expect.poll(() => subjectsOf(fleet, ids)).toEqual([]);
});

test("a prune whose wake-router is killed gets its answer from the next one", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const ids = await closedTree(fleet, "once");
  const wire = await Tripwire.start(fleet);
  await fleet.kill(await fleet.pidOf("runner"));
  const first = fleet.start("bestir-wake-router", [], { env: { BESTIR_NATS_URL: wire.url } });
  await untilClosed(fleet);

  const tripped = wire.trip("before", /^item\._\.retirement/);
  const pruning = fleet.client.prune({ olderThanMs: 0 });
  await tripped;
  await fleet.kill(first.pid);
  wire.release();
  fleet.start("bestir-wake-router");
  await pruning;
  expect(await subjectsOf(fleet, ids)).toEqual([]);
});

test("a follow-up or a child that lands just behind the mark is refused, and starts nothing", async () => {
  const fleet = new Fleet();
  const id = await fleet.run("exec", "job", "echo x >> runs");
  await untilClosed(fleet);
  const wire = await Tripwire.start(fleet);
  const address = await busAddress(fleet.home, { BESTIR_NATS_URL: wire.url });
  const bus = await Bus.connect(address, "test");
  onTestFinished(() => bus.close());
  const slow = await Replica.open(bus, QUIET);
  const session = slow.ledger.sessions.get(id);
  const followUp = {
    ...headerFor(session, 0),
    type: "dispatch",
    prompt: "echo x >> runs",
    from: null,
  };

  const tripped = wire.trip("before", /^item\./);
  const writes = Promise.allSettled([
    slow.append({ ...followUp, item: "late" }),
    slow.append({ ...followUp, session: "child", spec: { ...session.spec, parent: id } }),
  ]);
  await tripped;
  expect(await fleet.client.prune({ olderThanMs: 0 })).toMatchObject({ trees: 1 });
  wire.release();
  const refused = { reason: { message: expect.stringContaining("has been pruned") } };
  expect(await writes).toMatchObject([refused, refused]);
  expect([await fleet.client.list(), await fleet.client.setAside()]).toEqual([[], []]);
  await fleet.client.prune();
  expect(await subjectsOf(fleet, [id])).toEqual([]);
});

test.each(["max_msgs", "max_bytes"])("a log that is at its %s can be pruned", async (limit) => {
  const fleet = new Fleet();
  const id = await fleet.run("exec", "job", "true");
  await untilClosed(fleet);
  const { streams } = await jetstreamManager((await fleet.bus()).nats);
  const { messages, bytes } = (await streams.info("ITEMS")).state;
  await streams.update("ITEMS", { [limit]: limit === "max_msgs" ? messages : bytes });
  const run = () => fleet.client.run({ agent: "exec", prompt: "true", cwd: "/" });
  await expect(run()).rejects.toThrow("`bestir prune` makes room");

  expect(await fleet.client.prune({ olderThanMs: 0 })).toMatchObject({ trees: 1 });
  expect(await subjectsOf(fleet, [id])).toEqual([]);
  await fleet.until((await run()).id, { status: "done" });
});

test("a schedule keeps its last run, and none of its pruned ticks runs again", async () => {
  const fleet = new Fleet({ BESTIR_RETENTION: "1ms" });
  await fleet.up();
  const { client, cwd } = fleet;
  const prompt = "echo $BESTIR_SESSION >> runs";
  await client.schedules.add({ name: "tick", when: { everyMs: 1000 }, agent: "exec", prompt, cwd });
  const replica = await Replica.open(await fleet.bus(), QUIET);
  await expect.poll(() => replica.ledger.retired.size).toBeGreaterThan(0);
  await client.halt("pause");
  await client.prune();
  const [{ lastRun }] = await client.schedules.list();
  expect((await client.list()).map(({ id }) => id)).toContain(lastRun.session);
  const runs = fs.readFileSync(`${cwd}/runs`, "utf8").trim().split("\n");
  expect(runs).toEqual([...new Set(runs)]);
});
