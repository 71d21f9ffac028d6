import * as fs from "node:fs";
import { join } from "node:path";
import { Bucket } from "@bestir/bus";
import { Schedule } from "@bestir/protocol";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Tripwire } from "./support/tripwire.ts";

const HOUR_MS = 3_600_000;

function add(fleet, name, every, command, ...rest) {
  const flags = ["--every", every, "--agent", "exec"];
  return fleet.json(["schedule", "add", name, ...flags, command, ...rest]);
}

function untilListed(fleet, shape) {
  return expect.poll(() => fleet.client.schedules.list()).toMatchObject([shape]);
}

function linesOf(fleet, name) {
  const path = join(fleet.cwd, name);
  return fs.existsSync(path) ? fs.readFileSync(path, "utf8").trim().split("\n") : [];
}

/** Changes a stored schedule, which lets a test make hours pass. */
async function rewrite(fleet, name, change) {
  const bucket = new Bucket(await fleet.bus(), "control", Schedule);
  const write = async () => {
    const { value, revision } = await bucket.get(`schedule.${name}`);
    return bucket.replace(`schedule.${name}`, change(value), revision);
  };
  await expect.poll(write).not.toBeNull();
  return bucket;
}

const backdated = (hours) => (schedule) => ({
  ...schedule,
  plan: { ...schedule.plan, addedAt: schedule.plan.addedAt - hours * HOUR_MS },
  settledThrough: schedule.settledThrough - hours * HOUR_MS,
});

/** Replaces the process of the four services with each on its own, except the wake-router. */
async function withoutRouter(fleet) {
  await fleet.kill(await fleet.pidOf("wake-router"));
  await Promise.all(["producer", "fold", "runner"].map((name) => fleet.service(name)));
}

test("add starts the stack, each tick is a fresh session, and rm ends that", async () => {
  const fleet = new Fleet();
  const command = 'echo "$BESTIR_SESSION $1" >> runs';
  const added = await add(fleet, "pulse", "1s", command, "--", "--an-argument");
  expect(added).toMatchObject({ name: "pulse", cadence: { everyMs: 1_000 }, lastRun: null });
  await expect.poll(() => linesOf(fleet, "runs").length).toBeGreaterThanOrEqual(2);
  expect((await fleet.bestir(["schedule"])).stdout).toMatch(/pulse +every 1s/);

  expect(await fleet.json(["schedule", "rm", "pulse"])).toEqual({ name: "pulse" });
  expect(await fleet.json(["schedule", "ls"])).toEqual([]);
  const [first, second] = await fleet.client.list();
  expect(first).toMatchObject({ name: "pulse", parent: null, cwd: fleet.cwd });
  const expected = [first, second].map(({ id }) => `${id} --an-argument`);
  expect(linesOf(fleet, "runs").slice(0, 2)).toEqual(expected);

  // Another schedule is the clock. A tick that was claimed before the removal may still start.
  const count = async () => (await fleet.client.list()).filter((s) => s.name === "pulse").length;
  const before = await count();
  await add(fleet, "clock", "1s", "echo tick >> clock");
  await expect.poll(() => linesOf(fleet, "clock").length).toBeGreaterThanOrEqual(3);
  expect(await count()).toBeLessThanOrEqual(before + 1);
});

test("a tick is skipped while the last run goes on, even if the schedule is made anew", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("run");
  const skipping = { missed: { reason: expect.stringContaining("had not finished") } };
  await add(fleet, "slow", "1s", gate.wait);
  await untilListed(fleet, { ...skipping, lastRun: { status: "working" } });
  await fleet.json(["schedule", "rm", "slow"]);
  await add(fleet, "slow", "1s", "true");
  await untilListed(fleet, skipping);
  expect(await fleet.client.list()).toHaveLength(1);
  expect((await fleet.bestir(["schedule", "ls"])).stdout).toContain("slow did not start its tick");

  gate.open();
  await expect.poll(async () => (await fleet.client.list()).length).toBeGreaterThan(1);
});

test("after a day of downtime, three routers start one run between them", async () => {
  const fleet = new Fleet();
  const { nextTick } = await add(fleet, "hourly", "1h", "echo ran >> runs");
  await withoutRouter(fleet);
  const routers = await Promise.all([1, 2, 3].map(() => fleet.service("wake-router")));
  for (const router of routers) router.kill("SIGSTOP");
  const withNewerField = (schedule) => ({ ...backdated(24)(schedule), newer: "kept" });
  const bucket = await rewrite(fleet, "hourly", withNewerField);
  for (const router of routers) router.kill("SIGCONT");

  await untilListed(fleet, { nextTick, lastRun: { status: "done" }, missed: null });
  expect(await fleet.client.list()).toHaveLength(1);
  expect(linesOf(fleet, "runs")).toEqual(["ran"]);
  expect((await bucket.get("schedule.hourly")).value.newer).toBe("kept");
});

test.each([
  ["its claim", /^\$KV\.control\.schedule\./],
  ["its dispatch", /\.dispatch$/],
])("a router that is killed just after %s leaves one run", async (_, subject) => {
  const fleet = new Fleet();
  const { nextTick } = await add(fleet, "hourly", "1h", "echo ran >> runs");
  await withoutRouter(fleet);
  const wire = await Tripwire.start(fleet);
  const doomed = await fleet.service("wake-router", { BESTIR_NATS_URL: wire.url });
  const tripped = wire.trip("after", subject);
  await rewrite(fleet, "hourly", backdated(1));
  await tripped;
  await fleet.kill(doomed.pid);

  await fleet.service("wake-router");
  await untilListed(fleet, { nextTick, lastRun: { status: "done" } });
  expect(await fleet.client.list()).toHaveLength(1);
  expect(linesOf(fleet, "runs")).toEqual(["ran"]);
});

test("a tick waits for a silent host, and one that the host refuses says why", async () => {
  const fleet = new Fleet();
  const folder = join(fleet.cwd, "project");
  fs.mkdirSync(folder);
  const { nextTick } = await add(fleet, "hourly", "1h", "true", "--cwd", folder);
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.service("wake-router");
  await rewrite(fleet, "hourly", backdated(1));
  const tick = nextTick - HOUR_MS;
  const silent = { tick, reason: expect.stringContaining("no runner answers") };
  await untilListed(fleet, { nextTick: tick, missed: silent });

  fs.rmdirSync(folder);
  await fleet.service("runner");
  const refused = { tick, reason: expect.stringContaining(`There is no folder ${folder}`) };
  await untilListed(fleet, { nextTick, lastRun: null, missed: refused });
});

test("a cron schedule keeps the zone that it was added in, across a restart", async () => {
  const fleet = new Fleet();
  const words = ["schedule", "add", "new-year", "--cron", "0 9 1 1 *", "--agent", "exec", "true"];
  const { nextTick } = await fleet.json(words, { env: { TZ: "Asia/Tokyo" } });
  expect(new Date(nextTick).toISOString()).toMatch(/-01-01T00:00:00/);
  await fleet.json(["down"]);
  await fleet.up({ TZ: "America/Lima" });
  expect(await fleet.json(["schedule"])).toMatchObject([{ nextTick }]);
});

test("a schedule from a newer Bestir is listed, never fired, and can be removed", async () => {
  const fleet = new Fleet();
  await add(fleet, "hourly", "1h", "true");
  await rewrite(fleet, "hourly", (schedule) => ({ ...backdated(1)(schedule), v: 2 }));
  expect(await fleet.json(["schedule"])).toEqual([{ name: "hourly", unreadable: true }]);
  await fleet.json(["schedule", "rm", "hourly"]);
  expect(await fleet.json(["schedule"])).toEqual([]);
  expect(await fleet.client.list()).toEqual([]);
});

test("bad input gets one line, and adds nothing", async () => {
  const fleet = new Fleet();
  await add(fleet, "taken", "1h", "true");
  const hourly = ["--every", "1h", "--agent", "exec", "true"];
  const inSession = { BESTIR_SESSION: "someone" };
  for (const [words, code, message, env] of [
    [["add", "x", "task"], 2, "Say when it ticks"],
    [["add", "x", "--every", "1h"], 2, "Give a name and then a prompt"],
    [["add", "x", "--cron", "* * * * *", ...hourly], 2, "cannot be used with"],
    [["add", "x", "--every", "10ms", "task"], 1, "An interval is from 1s"],
    [["add", "x", "--cron", "61 * * * *", "task"], 1, "is not cron"],
    [["add", "a.b", ...hourly], 1, "A schedule's name is"],
    [["add", "x", "--every", "1h", "--agent", "nobody", "task"], 1, 'no agent "nobody"'],
    [["add", "x", "--cwd", "missing", ...hourly], 1, "There is no folder"],
    [["add", "taken", ...hourly], 1, "already"],
    [["remove", "x"], 2, "Use add, ls or rm"],
    [["rm", "x"], 1, "There is no schedule x"],
    [["add", "x", ...hourly], 1, "Only a person", inSession],
    [["rm", "taken"], 1, "Only a person", inSession],
  ]) {
    const result = await fleet.bestir(["schedule", ...words], { env });
    expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
    expect(result.stderr.trim()).not.toContain("\n");
  }
  await untilListed(fleet, { name: "taken" });
});
