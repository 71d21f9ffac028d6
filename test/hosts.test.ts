import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { Bucket, Bus, joinedAddress, Replica } from "@bestir/bus";
import { invitationIn } from "@bestir/machine";
import { Claim, Refusal, relayOperations } from "@bestir/protocol";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { dispatchTo, joinHost, openCentre, wakesHeard } from "./support/hosts.ts";

/** Three stacks start in one test. This only catches a hang. */
const HANG_MS = 240_000;
const API_KEY = "sk-marker-5f1c0ffee";

test(
  "three machines are one fleet: work, wakes, checks, screens and keys cross, and API keys do not",
  async () => {
    const centre = await openCentre();
    const traffic = [];
    (await centre.bus()).nats.subscribe(">", {
      callback: (_, message) => traffic.push(message.string()),
    });
    const withKey = () => new Fleet({ ANTHROPIC_API_KEY: API_KEY });
    const [a, b] = await Promise.all([
      joinHost(centre, "a", [], withKey()),
      joinHost(centre, "b", ["--label", "gpu"], withKey()),
    ]);
    const { client } = centre;
    expect(await client.hosts.list()).toMatchObject([
      { name: "a", state: "up", confined: true },
      { name: "b", state: "up", labels: ["gpu"] },
      { name: "centre", state: "up", confined: false },
    ]);

    // The child proves that it has the key without printing it.
    const script = [
      dispatchTo(b, "child", 'test -n "$ANTHROPIC_API_KEY" && echo built in $PWD'),
      "wait",
      "$ bestir show child > shown",
    ].join("\n");
    const start = { agent: "scripted", host: "a", cwd: a.cwd, prompt: script };
    const { id } = await client.run({ ...start, name: "lead", grant: { hosts: ["b"] } });
    const lead = await centre.until(id, { status: "done" });
    expect(await client.show("child")).toMatchObject({ host: "b", status: "done", parent: id });
    expect(wakesHeard(a, lead)).toHaveLength(1);
    expect(fs.readFileSync(join(a.cwd, "shown"), "utf8")).toContain(`built in ${b.cwd}`);
    expect((await client.screen("child")).text).toContain(`built in ${b.cwd}`);
    expect((await client.log("child")).rows.at(-1).text).toBe(`built in ${b.cwd}`);
    await expect(client.diff("child")).rejects.toThrow("works in no git repository");
    await expect(b.client.log(id)).rejects.toThrow(Refusal);

    expect((await b.bestir(["ls"])).stdout).toMatch(/^NAME.*\nchild .* done .*\n$/);

    // Hosts that choose one key do not meet, and each can repeat it.
    const keyed = async ({ client, cwd }) =>
      (await client.run({ agent: "exec", cwd, prompt: "true", key: "nightly" })).id;
    const ids = [await keyed(a), await keyed(b), await keyed(centre)];
    expect(new Set(ids).size).toBe(3);
    expect([await keyed(a), await keyed(b), await keyed(centre)]).toEqual(ids);
    for (const one of ids) await centre.until(one, { status: "done" });

    // A check runs where the session does.
    const checked = { agent: "exec", host: "b", cwd: b.cwd, checks: ["file:made exists"] };
    await centre.until((await client.run({ ...checked, prompt: "true" })).id, { status: "failed" });
    await centre.until((await client.run({ ...checked, prompt: "touch made" })).id, {
      status: "done",
    });

    const ungranted = [dispatchTo(b, "stray", "true").concat(" 2> refusal"), "stop"].join("\n");
    const other = await client.run({ ...start, prompt: ungranted });
    await centre.until(other.id, { status: "idle" });
    expect(fs.readFileSync(join(a.cwd, "refusal"), "utf8")).toMatch(/may not dispatch to host b/);
    await client.send(other.id, "report done again");
    await centre.until(other.id, { outcome: { text: "again" } });

    const echo = { agent: "exec", cwd: b.cwd, prompt: "while read word; do echo got-$word; done" };
    const reader = await client.run({ ...echo, labels: ["gpu"] });
    let seen = "";
    const onOutput = (data) => {
      seen += data;
    };
    const attachment = await client.attach(reader.id, { size: null, onOutput });
    for (const key of "héllo\r") void attachment.input(key);
    await expect.poll(() => seen).toContain("got-héllo");
    expect(await client.screen(reader.id)).toMatchObject({
      live: true,
      text: expect.stringContaining("got-héllo"),
    });
    await expect(client.abort(reader.id)).rejects.toThrow(/A person is attached/);
    expect(await client.abort(reader.id, { force: true })).toMatchObject([
      { host: "b", pid: null },
    ]);
    expect(await attachment.ended).toBe("exited");

    // Choices made at once each see the room that the others took.
    await client.hosts.set("a", { labels: ["gpu"] });
    const jobs = await Promise.all([1, 2].map(() => client.run({ ...echo, labels: ["gpu"] })));
    const placed = await Promise.all(jobs.map(async (job) => (await client.show(job.id)).host));
    expect(placed.sort()).toEqual(["a", "b"]);

    await client.hosts.set("a", { labels: [] });
    await client.hosts.set("b", { draining: true });
    await expect(client.run({ ...echo, host: "b" })).rejects.toThrow(/Host b is draining/);
    await expect(client.run({ ...echo, labels: ["gpu"] })).rejects.toThrow(/silent or draining/);

    expect(traffic.join()).toContain("built in");
    expect(traffic.join()).not.toContain(API_KEY);
    const filesWith = (text, ...folders) =>
      execFileSync("sh", ["-c", 'grep -rlF "$@" || true', "sh", text, ...folders], {
        encoding: "utf8",
      });
    expect(filesWith(API_KEY, b.home.root)).not.toBe("");
    expect(filesWith(API_KEY, centre.home.root, a.home.logs, b.home.logs)).toBe("");
    expect(filesWith(invitationIn(a.token).seed, centre.home.root, a.home.logs)).toBe("");
  },
  HANG_MS,
);

test("a host learns of another's session when it comes to wait for it, and reads its own back from the archive", async () => {
  const centre = await openCentre({ BESTIR_ARCHIVE_ABOVE: "0", BESTIR_ARCHIVE_AFTER: "1ms" });
  const a = await joinHost(centre, "a", ["--allow-host", "centre"]);
  const { client } = centre;
  const untilArchived = () => expect.poll(() => client.list({ since: Date.now() })).toEqual([]);
  const here = { agent: "exec", cwd: centre.cwd };
  const old = await client.run({ ...here, prompt: "true" });
  await untilArchived();
  const gate = centre.gate("slow");
  const slow = await client.run({ ...here, prompt: gate.wait });
  await centre.until(slow.id, { status: "working" });

  const there = { agent: "scripted", host: "a", cwd: a.cwd, after: [old.id, slow.id] };
  const { id } = await client.run({ ...there, prompt: "report done first" });
  await centre.until(id, { status: "queued" });
  gate.open();
  const [turn] = a.turnsOf(await centre.until(id, { status: "done" }));
  expect(turn.match(/It is done/g)).toHaveLength(2);
  await client.abort(id);
  await untilArchived();

  await a.kill(await a.pidOf("runner"));
  await a.up();
  expect(await a.client.list()).toHaveLength(3);
  expect((await client.log(id)).rows.at(0).text).toContain("report done first");
  await client.send(
    id,
    `${dispatchTo(Object.assign(centre, { name: "centre" }), "kid", "true")}\nwait\nreport done second`,
  );
  expect(wakesHeard(a, await centre.until(id, { outcome: { text: "second" } }))).toHaveLength(1);
});

test("a host's credential is refused on another's subjects, and on all once it is removed", async () => {
  const centre = await openCentre();
  const { client } = centre;
  const theirs = await client.run({
    agent: "exec",
    cwd: centre.cwd,
    prompt: "sleep 600 # private",
  });
  const { token } = await centre.json(["host", "add", "a"]);
  const { key } = invitationIn(token);
  const bus = await Bus.connect(joinedAddress(invitationIn(token)), "test");
  const { nats } = bus;

  const forbidden = [
    `item.centre.${theirs.id}.${theirs.item}.outcome`,
    `wake.centre.${theirs.id}.x.done`,
    "terminal.centre.t",
    "host.centre.preflight",
    "req.centre.list",
    `req.centre.${key}.list`,
    "req.a.list",
    "req.a.another-key.list",
    "reply.centre.x",
    "ping.runner.centre",
    "$KV.claims.centre.x",
    "$KV.control.halt",
    "$JS.API.STREAM.INFO.ITEMS",
  ];
  for (const subject of forbidden) {
    await expect(nats.request(subject, "{}"), subject).rejects.toThrow(/Permissions Violation/);
  }
  for (const subject of [">", "item.>", "wake.centre.>", "host.centre.>", "req.>", "_INBOX.>"]) {
    expect(String(await nats.subscribe(subject).closed), subject).toMatch(/Permissions Violation/);
  }

  // What the wake-router does on its behalf is as narrow.
  const relay = (name, request) => bus.request(`req.a.${name}`, relayOperations[name], request);
  const read = async () => (await relay("relay-read", { stream: "ITEMS", after: 0 })).messages;
  expect(await read()).toEqual([]);
  const replica = await Replica.open(await centre.bus(), console);
  const { seq: _, spec, ...dispatch } = replica.ledger.sessions.get(theirs.id).first.dispatch;
  const own = { host: "a", session: "own", prompt: "mine" };
  await replica.append({ ...dispatch, ...own, spec: { ...spec, cwd: "/", after: [theirs.id] } });
  const messages = await read();
  expect(messages[0].value).toMatchObject({ session: theirs.id, prompt: "(withheld)" });
  expect(JSON.stringify(messages)).not.toMatch(/private|bestir-test-/);
  const header = { v: 1, host: "centre", session: theirs.id, item: theirs.item, at: 0 };
  const report = { ...header, type: "report", id: "r", kind: "done", text: "", by: "agent" };
  const outcome = { ...header, host: "a", type: "outcome", kind: "done", text: "", cause: "r" };
  for (const entry of [report, outcome]) {
    await expect(relay("relay-append", { entry, after: 0 })).rejects.toThrow(
      /Host a may not write/,
    );
  }
  const claims = new Bucket(bus, "claims", Claim);
  const claim = { v: 1, owner: "o", epoch: 9, expiresAt: 0, revivals: 0 };
  await expect(claims.get(`centre.${theirs.id}`)).rejects.toThrow(/another host's key/);
  await expect(claims.replace("centre.x", claim, 0)).rejects.toThrow(/another host's key/);
  expect(await claims.replace("a.x", claim, 0)).toBeGreaterThan(0);

  // The server would let a reply go anywhere, so the wake-router must not.
  const misdirected = [];
  const listener = (await centre.bus()).nats;
  listener.subscribe("elsewhere", { callback: (_, message) => misdirected.push(message) });
  await listener.flush();
  nats.publish(`req.a.${key}.relay-end`, '{"stream":"ITEMS"}', { reply: "elsewhere" });

  const a = new Fleet();
  await a.json(["join", "--no-start", token]);
  expect(await a.client.list()).toMatchObject([{ id: "own" }]);
  await client.abort("own");
  await expect(a.client.show(theirs.id)).rejects.toThrow(/host a has no grant/);
  await expect(a.client.abort(theirs.id)).rejects.toThrow(/host a has no grant/);
  const work = { agent: "exec", host: "centre", cwd: centre.cwd, prompt: "true" };
  await expect(a.client.run(work)).rejects.toThrow(/no grant for host centre/);
  await expect(a.client.hosts.set("a", { allow: ["all"] })).rejects.toThrow(/at the centre/);
  await client.hosts.set("a", { allow: ["centre"] });
  await centre.until((await a.client.run(work)).id, { status: "done" });
  expect(misdirected).toEqual([]);

  // The wake-router refuses it first, whatever the server has been told.
  await client.hosts.remove("a");
  await expect(claims.get("a.x")).rejects.toThrow(/Host a was removed/);
  await centre.json(["host", "remove", "a"]);
  await bus.closed;
  expect(await a.bestir(["ls"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("refused the credential"),
  });
  expect(await client.show(theirs.id)).toMatchObject({ outcome: null });
});

test("a host that is removed by force leaves no tree that cannot be pruned", async () => {
  const centre = await openCentre();
  const a = await joinHost(centre, "a");
  const { client } = centre;
  await client.run({ agent: "scripted", name: "boss", prompt: "wait", host: "a", cwd: a.cwd });
  await centre.until("boss", { status: "idle" });
  await a.json(["down"]);
  // So it has a process that nobody will see end, and a wake that nobody will deliver.
  await client.run({ agent: "exec", prompt: "true", parent: "boss", host: "centre", cwd: "/" });
  await centre.untilWakes("boss", [{ state: "queued" }]);

  await centre.json(["host", "remove", "a", "--force"]);
  await expect(client.send("boss", "More.")).rejects.toThrow("Host a was removed");
  await expect.poll(() => client.prune({ olderThanMs: 0 })).toMatchObject({ sessions: 2 });
});
