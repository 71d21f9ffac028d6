import { Replica } from "@bestir/bus";
import { headerFor } from "@bestir/core";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Tripwire } from "./support/tripwire.ts";

const QUIET = { warn() {} };
const AT_ONCE = { BESTIR_ARCHIVE_ABOVE: "0", BESTIR_ARCHIVE_AFTER: "1ms" };
const SUPERVISOR = "dispatch job exec\n  echo hello\nwait\nreport done all is well";

async function streamsOf(fleet) {
  return (await jetstreamManager((await fleet.bus()).nats)).streams;
}

async function subjectsIn(fleet, ...names) {
  const streams = await streamsOf(fleet);
  const infos = await Promise.all(
    names.map((name) => streams.info(name, { subjects_filter: ">" })),
  );
  return infos.flatMap(({ state }) => Object.keys(state.subjects ?? {}));
}

/** Waits until the logs hold nothing but this many marks. */
function untilArchived(fleet, marks = 1) {
  const onlyMarks = Array(marks).fill(expect.stringMatching(/^item\._\./));
  return expect.poll(() => subjectsIn(fleet, "ITEMS", "WAKES")).toEqual(onlyMarks);
}

/** A supervisor and its child, finished and with no process. */
async function closedTree(fleet) {
  const run = { agent: "scripted", name: "boss", prompt: SUPERVISOR, key: "once", cwd: "/" };
  const { id } = await fleet.client.run(run);
  await fleet.until(id, { status: "done" });
  await fleet.client.abort(id);
  await expect
    .poll(() => fleet.client.prune({ olderThanMs: 0, dryRun: true }))
    .toMatchObject({ trees: 1 });
  return { id, run };
}

async function restart(fleet, env) {
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.up(env);
}

/** Gives the session more to do, and waits until it is closed again. */
async function reopen(fleet, id, words) {
  await fleet.client.send(
    id,
    `dispatch ${words} exec\n  echo ${words}\nwait\nreport done ${words}`,
  );
  const session = await fleet.until(id, { outcome: { text: words } });
  await fleet.client.abort(id);
  return session;
}

test("an archived tree reads as it did, is reopened by a follow-up, and is pruned in the end", async () => {
  const fleet = new Fleet();
  const { client } = fleet;
  await fleet.up();
  const { id, run } = await closedTree(fleet);
  const [wake] = await client.wakes();
  const readings = {
    list: () => client.list(),
    wakes: () => client.wakes(),
    stats: () => client.stats(),
    "a wake, by its id": () => client.why(wake.id),
    "a session, by its name": () => client.show("job"),
    log: () => client.log(id.slice(0, 6)),
  };
  const readAll = async () => {
    const all = {};
    for (const [name, read] of Object.entries(readings)) all[name] = await read();
    return all;
  };
  const before = await readAll();
  const stale = await Replica.open(await fleet.bus(), QUIET);
  const { outcome, reports } = stale.ledger.sessions.get(before.list[1].id).first;
  const [minted] = stale.ledger.wakes;

  await restart(fleet, AT_ONCE);
  await untilArchived(fleet);
  await stale.catchUp();
  expect(stale.ledger.sessions.size).toBe(0);
  expect(await client.list({ since: Date.now() })).toEqual([]);
  expect(await client.listRecent(Date.now())).toMatchObject({ oldTrees: 1, oldSessions: 2 });
  await restart(fleet, AT_ONCE);
  expect(await readAll()).toEqual(before);
  expect(await client.run(run)).toMatchObject({ id, repeated: true });

  // Their subjects are free again on the bus, and are still taken.
  for (const { seq: _, ...entry } of [outcome, ...reports]) {
    expect(await stale.recalling(() => stale.append(entry))).toBe(false);
  }
  expect(await stale.recalling(() => stale.ledger.find(id) && stale.mint(minted))).toBe(false);
  expect(await readAll()).toEqual(before);

  const resumed = await reopen(fleet, id, "again");
  expect(
    fleet
      .turnsOf(resumed)
      .join()
      .match(/\[bestir wake /g),
  ).toHaveLength(2);
  await untilArchived(fleet);
  const later = await client.run({
    agent: "scripted",
    prompt: "report done",
    after: ["job"],
    cwd: "/",
  });
  expect(fleet.turnsOf(await fleet.until(later.id, { status: "done" }))[0]).toContain("> hello");
  await client.abort(later.id);
  await untilArchived(fleet);
  await restart(fleet, AT_ONCE);
  expect((await client.wakes()).map(({ state }) => state)).toEqual(["answered", "answered"]);
  expect(await subjectsIn(fleet, "ARCHIVE")).toHaveLength(3);
  expect(stale.setAside).toEqual([]);

  expect(await client.prune({ olderThanMs: 0 })).toMatchObject({ trees: 2, sessions: 4 });
  expect(await subjectsIn(fleet, "ITEMS", "WAKES", "ARCHIVE", "KV_claims")).toEqual([
    expect.stringContaining("retirement"),
  ]);
  await restart(fleet, AT_ONCE);
  expect(await client.run(run)).toMatchObject({ id, pruned: true });
});

test("a kill at any step of archiving, or a follow-up at that moment, loses and repeats nothing", async () => {
  const fleet = new Fleet();
  const { client } = fleet;
  await fleet.up();
  const { id } = await closedTree(fleet);
  const replica = await Replica.open(await fleet.bus(), QUIET);
  const wire = await Tripwire.start(fleet);
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.service("runner");
  const env = { ...AT_ONCE, BESTIR_NATS_URL: wire.url };
  const startRouter = () => fleet.start("bestir-wake-router", [], { env });

  // An entry that gets in ahead of the mark is archived with the rest, by a later try.
  let tripped = wire.trip("before", /^item\._\.archive/);
  let router = startRouter();
  await tripped;
  const header = headerFor(replica.ledger.sessions.get(id), Date.now());
  await replica.append({ ...header, type: "dismiss", id: "late" });
  wire.release();

  const steps = [/^archive\..*\.log\./, /PURGE\.ITEMS$/, /PURGE\.WAKES$/, /PURGE\.ARCHIVE$/];
  tripped = wire.trip("before", steps[0]);
  for (const next of [...steps.slice(1), null]) {
    await tripped;
    await fleet.kill(router.pid);
    const fresh = await Replica.open(await fleet.bus(), QUIET);
    const boss = await fresh.find(id);
    expect([boss.dismissed, boss.wakes.size, fresh.setAside]).toEqual([new Set(["late"]), 1, []]);
    wire.release();
    tripped = next && wire.trip("before", next);
    router = startRouter();
  }
  await untilArchived(fleet);
  await expect.poll(() => subjectsIn(fleet, "ARCHIVE")).toHaveLength(3);
  expect(await client.wakes()).toMatchObject([{ state: "answered" }]);
});

test("a backup holds the archive, and the loss of the archive is an alarm that a salvage ends", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const { id } = await closedTree(fleet);
  await restart(fleet, AT_ONCE);
  await untilArchived(fleet);
  const { file } = await fleet.json(["backup"]);

  const other = new Fleet(AT_ONCE);
  await other.json(["restore", file]);
  await other.up();
  expect(await other.client.list()).toEqual(await fleet.client.list());
  await reopen(other, id, "restored");
  await untilArchived(other);
  expect((await other.client.wakes()).map(({ about }) => about.name)).toEqual(["job", "restored"]);

  await fleet.kill(await fleet.pidOf("runner"));
  await (await streamsOf(fleet)).purge("ARCHIVE", { filter: "archive.*.*.wakes.0" });
  await expect(Replica.open(await fleet.bus(), QUIET)).rejects.toThrow(
    /lost messages of its ARCHIVE/,
  );
  await (await streamsOf(fleet)).delete("ARCHIVE");
  expect((await fleet.bestir(["up", "-d"])).stderr).toMatch(/lost its ARCHIVE store/);
  await fleet.json(["down", "--all"]);
  expect(await fleet.json(["salvage"])).toEqual({ stores: ["ARCHIVE"], aborted: [] });
  await fleet.up();
  await expect(fleet.client.show(id)).rejects.toThrow("has been pruned");
});
