import * as fs from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { Bucket, dumpStores, Replica } from "@bestir/bus";
import { headerFor } from "@bestir/core";
import { expect, test } from "vitest";
import * as z from "zod";
import { Fleet, isRunning } from "../support/fleet.ts";
import { Tripwire } from "../support/tripwire.ts";

async function expectRefusal(fleet, args, pattern, options) {
  const { code, stderr } = await fleet.bestir(args, options);
  expect([code, stderr.split("\n").length], stderr).toEqual([1, 2]);
  expect(stderr).toMatch(pattern);
}

test("a backup of a running fleet goes on in a new home, as after a power cut", async () => {
  const fleet = new Fleet({ API_KEY: "a-secret-value" });
  const boss = await fleet.run("scripted", "boss", "dispatch job exec\n  sleep 600\nwait");
  await fleet.until(boss, { status: "waiting" });
  const { pid } = await fleet.until("job", { status: "working" });
  const plan = { agent: "exec", prompt: "true", cwd: fleet.cwd };
  const keyed = await fleet.client.run({ ...plan, key: "once" });
  await fleet.until(keyed.id, { status: "done" });
  await fleet.client.schedules.add({ ...plan, name: "nightly", when: { cron: "0 3 1 1 *" } });

  const settings = `# gateway_token = "a-secret-value"
park_after = "1h"
alert_webhook = "https://example.com/a-secret-value"
alert_webhok = "a-secret-value"
[profiles.quick]
agent = "claude"
args = ["--api-key", "a-secret-value"]
env = { KEY = "a-secret-value" }`;
  fs.writeFileSync(fleet.home.settings, settings);
  await fleet.client.hosts.set(await fleet.home.hostName(), { allow: ["all"] });

  const { file } = await fleet.json(["backup"]);
  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  const text = gunzipSync(fs.readFileSync(file)).toString();
  expect(text).not.toContain("a-secret-value");
  await expectRefusal(fleet, ["backup", file], /exists already/);
  await expectRefusal(fleet, ["restore", file], /never overwrites/);

  const other = new Fleet();
  const whole = fs.readFileSync(file);
  const damaged = [
    [whole.subarray(0, whole.length - 40), /damaged/],
    [gzipSync(text.replace("sleep 600", "sleep 601")), /checksum/],
    [text.replace(/.*\n$/, ""), /cut short/],
    [text.replace('"v":1', '"v":2'), /format 2, from a newer Bestir/],
    [text.replace('"file":"sessions/', '"file":"../'), /cannot be understood/],
    ["", /not a whole backup/],
  ];
  for (const [content, pattern] of damaged) {
    fs.writeFileSync(join(other.cwd, "bad"), content);
    await expectRefusal(other, ["restore", "bad"], pattern);
  }
  expect(fs.existsSync(other.home.root)).toBe(false);

  await other.home.setHostName("new-machine");
  expect((await other.json(["restore", file])).warnings).toEqual([
    expect.stringContaining(
      "again: alert_webhook, alert_webhok, profiles.quick.args, profiles.quick.env.KEY.",
    ),
    expect.stringMatching(/withdrawn them since: \S+ \(granted all\)/),
  ]);
  expect(await other.json(["config"])).toMatchObject({
    settings: expect.arrayContaining([expect.objectContaining({ key: "park_after", value: "1h" })]),
    profiles: [expect.anything()],
    faults: [],
  });
  await other.up({ BESTIR_PATIENCE: "1s" });
  await other.untilWakes(boss, [{ kind: "failed", state: "answered", via: "cold" }]);
  const resumed = await other.until(boss, { status: "done" });
  expect(other.turnsOf(resumed)).toEqual([expect.any(String), expect.stringContaining("was lost")]);
  expect(await other.client.run({ ...plan, key: "once" })).toMatchObject({ id: keyed.id });
  expect(await other.client.schedules.list()).toMatchObject([{ name: "nightly" }]);
  expect(await other.client.list()).toHaveLength(3);
  expect(isRunning(pid)).toBe(true);
});

test("a home that lost a store, and has gone on since its backup, is restored in place", async () => {
  const fleet = new Fleet();
  const boss = await fleet.run("scripted", "boss", "wait");
  await fleet.until(boss, { status: "idle" });
  await fleet.json(["down"]);
  const { file } = await fleet.json(["backup"]);
  expect((await fleet.json(["status"])).missing).toContain("nats");
  await fleet.up();
  for (const text of ["report done lost", "wait"]) {
    await fleet.kill((await fleet.until(boss, { pid: expect.any(Number) })).pid);
    await fleet.until(boss, { pid: null });
    const { item } = await fleet.client.send(boss, text);
    await expect
      .poll(async () => (await fleet.client.show(boss)).items.at(-1))
      .toMatchObject({ id: item, delivery: "answered" });
  }
  await fleet.json(["down", "--all"]);

  const store = join(fleet.home.nats, "jetstream");
  fs.rmSync(join(store, "$G/streams/ITEMS/msgs"), { recursive: true });
  await expectRefusal(fleet, ["up", "-d"], /lost messages of its ITEMS store.*bestir restore/);
  await expectRefusal(fleet, ["backup", "empty"], /lost messages/);
  await fleet.json(["down", "--all"]);
  fs.renameSync(store, `${store}.aside`);

  // A restore that is cut short leaves a bus that no service takes for whole.
  await expectRefusal(fleet, ["up", "-d"], /lost its ITEMS store/);
  const wire = await Tripwire.start(fleet);
  const tripped = wire.trip("after", /^item\./);
  const cut = fleet.start("bestir", ["restore", file], { env: { BESTIR_NATS_URL: wire.url } });
  await tripped;
  await fleet.kill(cut.pid);
  await expectRefusal(fleet, ["up", "-d"], /restore .* not finished/);

  await fleet.json(["restore", file]);
  await fleet.up();
  await fleet.client.send(boss, "report done found");
  expect((await fleet.until(boss, { outcome: { text: "found" } })).items).toHaveLength(2);
});

test("a backup is of one moment, a prune cannot halve it, and a newer bus is refused", async () => {
  const fleet = new Fleet();
  const id = await fleet.run("exec", "job", "true");
  const closed = () => fleet.client.prune({ olderThanMs: 0, dryRun: true });
  await expect.poll(closed).toMatchObject({ trees: 1 });
  const bus = await fleet.bus();
  const replica = await Replica.open(bus, console);
  const readOn = async (meanwhile) => {
    const subjects = [];
    for await (const { subject } of dumpStores(bus)) {
      if (subject.endsWith(".dispatch")) await meanwhile();
      subjects.push(subject);
    }
    return subjects.join();
  };
  const header = headerFor(replica.ledger.sessions.get(id), 0);
  const late = () =>
    replica.append({ ...header, type: "abort", id: "late", from: null, force: false });
  expect(await readOn(late)).toMatch(/^(?!.*late).*\.outcome/);
  await expect(readOn(() => fleet.client.prune({ olderThanMs: 0 }))).rejects.toThrow("pruned");

  const control = new Bucket(bus, "control", z.any());
  const upgrade = async () =>
    control.replace("stores", { v: 2 }, (await control.get("stores")).revision);
  await expect.poll(upgrade).not.toBeNull();
  await expectRefusal(fleet, ["up", "-d"], /format 2, from a newer Bestir/);
});
