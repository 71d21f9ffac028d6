import { publishFrame } from "@bestir/bus";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Shell, storeOf } from "./support/terminals.ts";

const YEAR_MS = 365 * 24 * 60 * 60_000;
const cd = (cwd) => ({ kind: "cwd", cwd });
const agent = (sessionId, state = "thinking") => ({
  kind: "agent",
  agent: { value: { kind: "claude", sessionId, state } },
});

/** A stack, and the means to speak as the producer of some other host. */
async function withRemoteHosts() {
  const fleet = new Fleet();
  await fleet.up();
  const [bus, store] = [await fleet.bus(), await storeOf(fleet)];
  const remote = (host, terminal = "t1") => {
    const key = `${host}.${terminal}`;
    const asked = [];
    bus.listen(`host.${host}.snapshot`, (request) => asked.push(request.terminal));
    const self = {
      key,
      asked,
      seq: 0,
      send: (phase, events, rest) =>
        publishFrame(bus, host, terminal, {
          v: 1,
          run: "r",
          seq: ++self.seq,
          phase,
          events,
          ...rest,
        }),
      async folded() {
        const read = async () => (await store.states.get(key)).value;
        await expect.poll(read).toMatchObject({ cursor: { seq: self.seq } });
        return read();
      },
    };
    return self;
  };
  return { fleet, bus, store, remote };
}

test("one id on two hosts is two terminals, ordered by no clock of theirs, and unknown if silent", async () => {
  const { fleet, bus, remote } = await withRemoteHosts();
  const [fast, exact] = [remote("fast"), remote("exact")];
  const lie = { at: Date.now() + YEAR_MS, memory: { lastActivityAt: Date.now() + YEAR_MS } };
  for (const host of [fast, exact]) {
    await host.send("snapshot", [cd(`/${host.key}`)]);
    await host.send("delta", [agent(host.key)], host === fast ? lie : {});
    const { memory } = await host.folded();
    await expect.poll(() => Date.now()).toBeGreaterThan(memory.lastActivityAt);
  }
  bus.announce("producer", "exact", async () => ({}));
  await bus.nats.flush();

  expect(await fleet.client.terminals.list()).toMatchObject([
    { host: "exact", id: "t1", state: "active", snapshot: { cwd: "/exact.t1" } },
    { host: "fast", id: "t1", state: "unknown", snapshot: { cwd: "/fast.t1" } },
  ]);
  await expect(fleet.client.terminals.find("t1")).rejects.toThrow("exact.t1, fast.t1");
  expect((await fleet.bestir(["screen", "fast.t1"])).stderr).toMatch(/host fast/i);
});

test("a hole is unknown until the snapshot that it asks for, and agent detail stays off disk", async () => {
  const { store, remote } = await withRemoteHosts();
  const host = remote("far");
  await host.send("snapshot", [cd("/a"), agent("one")]);
  expect(await host.folded()).toMatchObject({ state: "active", memory: { lastActivityAt: null } });
  const { revision } = await store.records.get(host.key);
  await host.send("delta", [agent("one", "tool_use")]);
  await host.send("delta", [{ kind: "foreground", foreground: { pid: 7, name: "vim" } }]);
  await host.folded();
  expect(host.asked).toEqual([]);

  host.seq++;
  await host.send("delta", [agent("one", "waiting")]);
  expect(await host.folded()).toMatchObject({ state: "unknown" });
  await expect.poll(() => host.asked).toContain("t1");
  await host.send("snapshot", [cd("/a"), agent("one")]);
  expect(await host.folded()).toMatchObject({ state: "active" });
  expect((await store.records.get(host.key)).revision).toBe(revision);
});

test("two folds at once, and then a replay, store what the rules give for the frames", async () => {
  const { fleet, store, remote } = await withRemoteHosts();
  await fleet.service("fold");
  const hosts = ["a", "b", "c"].map((name) => remote(name));
  const launch = (n) => ({
    kind: "commandRun",
    command: `claude --model m${n % 5}`,
    replayed: false,
  });
  await Promise.all(
    hosts.map(async (host) => {
      await host.send("snapshot", [cd("/0")]);
      for (let n = 1; n <= 60; n++)
        await host.send("delta", [cd(`/${n % 2}`), launch(n), agent(`s${n % 7}`)]);
    }),
  );

  const frames = await fleet.json(["events"]);
  const stored = () =>
    Promise.all(
      hosts.map(async (host) => [await host.folded(), (await store.records.get(host.key)).value]),
    );
  const expected = hosts.map(({ key }) => {
    const last = frames.findLast(({ host }) => key.startsWith(host));
    const memory = { lastActivityAt: last.at, lastAgentCommand: "claude --model m0" };
    const remembered = { memory, lastAgent: { sessionId: "s4" } };
    return [
      { ...remembered, state: "active", snapshot: { cwd: "/0" } },
      { ...remembered, cwd: "/0" },
    ];
  });
  await expect.poll(stored).toMatchObject(expected);
  const [before, recent] = [await stored(), await fleet.json(["recent"])];
  expect(recent.agents).toHaveLength(5);

  await fleet.service("fold");
  expect([await stored(), await fleet.json(["recent"])]).toEqual([before, recent]);
});

test("a frame whose write fails is stored once it can be, and an unreadable one is set aside", async () => {
  const { fleet, bus, store, remote } = await withRemoteHosts();
  const host = remote("far");
  const { streams } = await jetstreamManager(bus.nats);
  await streams.update("KV_restore", { max_msg_size: 16 });
  await jetstream(bus.nats).publish("terminal.far.t1", "not a frame");
  await host.send("snapshot", [cd("/kept")]);
  await expect.poll(() => fleet.logs()).toContain("will retry");
  expect(fleet.logs()).toContain("set aside a message");

  await streams.update("KV_restore", { max_msg_size: -1 });
  expect(await host.folded()).toMatchObject({ snapshot: { cwd: "/kept" } });
  expect((await store.records.get(host.key)).value).toMatchObject({ cwd: "/kept" });
});

test("nothing stays of a closed terminal, a released session's, or one that no host has", async () => {
  const { fleet, bus, store, remote } = await withRemoteHosts();
  const [kept, closed] = [await Shell.open(fleet), await Shell.open(fleet)];
  const ghost = remote(kept.host, "ghost");
  await ghost.send("snapshot", [cd("/gone")]);
  await ghost.folded();
  await fleet.client.terminals.close(closed.id);
  await fleet.run("exec", "brief", "true");
  await fleet.until("brief", { status: "done" });
  await fleet.service("fold");

  await expect.poll(() => store.keys()).toEqual([kept.key]);
  const { streams } = await jetstreamManager(bus.nats);
  for (const stream of ["TERMINAL_EVENTS", "KV_terminals", "KV_restore"]) {
    expect((await streams.info(stream)).state.num_subjects, stream).toBe(1);
  }
});
