import * as fs from "node:fs";
import { join } from "node:path";
import { Bus, busAddress } from "@bestir/bus";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { dispatchTo, wakesHeard } from "../support/hosts.ts";
import { Network } from "./network.ts";
import { Server } from "./server.ts";

const NAMES = ["a", "b", "c"];
const FAULTS = ["first-kill", "second-kill", "split", "cut"];

/** Three servers, a centre and three hosts, each on a machine of its own. */
async function startFleet() {
  const network = new Network();
  const nodes = [
    await network.addMachine(),
    await network.addMachine(),
    await network.addMachine(),
  ];
  const centre = new Fleet();
  const flags = ["--server", nodes.map(({ address }) => address).join(), "--host", NAMES.join()];
  const made = await centre.bestir(["bus", "init", join(centre.folder, "bus"), "--json", ...flags]);
  const { configs, env, tokens } = JSON.parse(made.stdout);
  for (const [index, node] of nodes.entries()) {
    node.server = await new Server(configs[index], node.launcher).start();
  }
  const { BESTIR_REPLICAS: _, ...access } = env;
  Object.assign(centre.env, access);
  await centre.json(["up", "--detach", "--replicas", "3"]);

  const hosts = [];
  for (const name of NAMES) {
    // In this order, a host is stopped while its machine is still there.
    const machine = await network.addMachine();
    hosts.push(Object.assign(new Fleet(), machine, { name }));
  }
  await Promise.all(hosts.map((host) => host.json(["join", "--file", tokens[host.name]])));
  // A second runner on each host races the first for every claim.
  await Promise.all(hosts.map((host) => host.service("runner")));

  async function streamInfo(stream) {
    const bus = await Bus.connect(await busAddress(centre.home, centre.env), "test");
    return jetstreamManager(bus.nats)
      .then(({ streams }) => streams.info(stream))
      .finally(() => bus.close());
  }
  /** Once all three copies are current, so that each fault meets a healthy cluster. */
  async function leaderOf(stream) {
    let leader = "";
    const look = async () => {
      const { cluster } = await streamInfo(stream);
      leader = cluster.leader;
      return cluster.replicas.filter(({ current, offline }) => leader && current && !offline)
        .length;
    };
    await expect.poll(look).toBe(2);
    return nodes[Number(leader.at(-1)) - 1];
  }
  return { centre, hosts, nodes, leaderOf, streamInfo };
}

const linesOf = (path) =>
  fs.existsSync(path) ? fs.readFileSync(path, "utf8").trim().split("\n") : [];

test("three hosts on three servers go through leader kills and partitions, and each wake arrives once", async () => {
  const { centre, hosts, nodes, leaderOf, streamInfo } = await startFleet();
  const { client } = centre;
  for (const stream of ["ITEMS", "WAKES", "KV_claims", "KV_control", "KV_terminals"]) {
    expect((await streamInfo(stream)).config.num_replicas).toBe(3);
  }
  const gates = Object.fromEntries([...FAULTS, "end"].map((name) => [name, centre.gate(name)]));
  const slowly = ({ wait }) => wait.replace("0.05", "0.3");
  const runs = join(centre.folder, "runs");

  // Each host has a supervisor, and for each fault that has a child on each of the other hosts.
  const perSupervisor = FAULTS.length * 2;
  const supervisors = await Promise.all(
    hosts.map(async (host) => {
      const dispatches = FAULTS.flatMap((fault) =>
        hosts
          .filter((other) => other !== host)
          .map((other) => {
            const name = `${host.name}-${other.name}-${fault}`;
            const report = fault === "cut" ? `bestir report done ${name}` : "true";
            return dispatchTo(
              other,
              name,
              `echo ${name} >> ${runs}; ${slowly(gates[fault])}; ${report}`,
            );
          }),
      );
      const prompt = [...dispatches, `wait ${perSupervisor}`].join("\n");
      const where = { host: host.name, cwd: host.cwd, grant: { hosts: ["all"] } };
      return { host, ...(await client.run({ ...where, agent: "scripted", prompt })) };
    }),
  );
  // For each fault, one agent dies in mid-turn. Each of its processes notes its pid.
  const victims = {};
  for (const [index, fault] of FAULTS.entries()) {
    const host = fault === "cut" ? hosts[1] : hosts[index];
    const pids = join(centre.folder, `${fault}.pids`);
    const prompt = `$ echo $PPID >> ${pids}; ${slowly(gates.end)}`;
    const { id } = await client.run({ host: host.name, cwd: host.cwd, agent: "scripted", prompt });
    victims[fault] = { id, host, pids };
  }
  await expect.poll(() => linesOf(runs).length).toBe(perSupervisor * hosts.length);
  for (const { id } of supervisors) await centre.until(id, { status: "waiting" });
  for (const { pids } of Object.values(victims))
    await expect.poll(() => linesOf(pids)).toHaveLength(1);

  const strike = (fault) => {
    gates[fault].open();
    process.kill(Number(linesOf(victims[fault].pids)[0]), "SIGKILL");
  };
  const heard = async () =>
    (await client.wakes()).filter(({ state }) => state === "answered").length;
  const recovered = async (fault) => {
    await expect.poll(heard).toBe((FAULTS.indexOf(fault) + 1) * 2 * hosts.length);
    await expect.poll(() => linesOf(victims[fault].pids)).toHaveLength(2);
  };

  // The leader dies just after the first of the results is stored, with the others in flight.
  for (const [fault, stream] of [
    ["first-kill", "ITEMS"],
    ["second-kill", "KV_claims"],
  ]) {
    const { server } = await leaderOf(stream);
    const { nats } = await centre.bus();
    const firstWrite = nats.subscribe("item.>", { max: 1 });
    await nats.flush();
    strike(fault);
    for await (const _ of firstWrite) await server.kill();
    await recovered(fault);
    await server.start();
  }

  // A leader loses its peers and keeps its clients.
  const stranded = await leaderOf("WAKES");
  const mend = stranded.separateFrom(nodes.filter((node) => node !== stranded));
  strike("split");
  await recovered("split");
  mend();

  const [, b] = hosts;
  await leaderOf("ITEMS");
  b.cutOff();
  strike("cut");
  await expect
    .poll(() => fs.readdirSync(b.home.spool).filter((name) => name.endsWith(".json")))
    .toHaveLength(2);
  await centre.until(supervisors[1].id, { status: "unknown" });
  await centre.until(victims.cut.id, { status: "unknown", host: "b" });
  expect(await client.hosts.list()).toContainEqual(
    expect.objectContaining({ name: "b", state: "unknown" }),
  );
  // The others go on meanwhile: a and c hear from each other.
  await expect.poll(heard).toBe(3 * 2 * hosts.length + 2);
  expect(linesOf(victims.cut.pids)).toHaveLength(1);
  b.plugIn();
  await recovered("cut");

  gates.end.open();
  for (const { id, host } of supervisors) {
    const session = await centre.until(id, { status: "done" });
    const minted = (await client.wakes(id)).map((wake) => wake.id);
    expect(minted).toHaveLength(perSupervisor);
    expect(wakesHeard(host, session).sort()).toEqual(minted.sort());
  }
  for (const { id, pids } of Object.values(victims)) {
    await centre.until(id, { status: "done" });
    expect(linesOf(pids)).toHaveLength(2);
  }
  expect(linesOf(runs)).toHaveLength(perSupervisor * hosts.length);
  expect((await client.list()).filter(({ status }) => status !== "done")).toEqual([]);
  expect(await client.setAside()).toEqual([]);
});
