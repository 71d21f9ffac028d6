// `npm run bench:hosts [-- --json]`: the bus's messages for each wake, with 30 joined hosts and with 3.
//
// Each host is a home of its own, with a real pty-host, producer and runner. One supervisor at the
// centre has a child on every host, and they report in turns. Every message on the bus counts,
// including those that go on while nothing happens, which are also given by themselves.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import getPort from "get-port";
import { Supervisor, startChild } from "./bestir.mjs";
import { inLanes, range, rounded, until, withCleanup } from "./measure.mjs";
import { Stack } from "./stack.mjs";

const WAKES = 150;
const IDLE_MS = 20_000;

const { values: flags } = parseArgs({
  options: { json: { type: "boolean" }, hosts: { type: "string", default: "30" } },
});

await withCleanup(async (defer) => {
  const centre = new Stack(defer);
  await centre.bestir("up", "--detach", "--listen", `127.0.0.1:${await getPort()}`);
  const person = await centre.client();
  const supervisor = await Supervisor.start(centre, person);
  const nats = await centre.nats();
  const traffic = nats.subscribe(">", { callback() {} });
  const children = [];

  async function join(index) {
    const [host, stack] = [`h${index}`, new Stack(defer)];
    await stack.bestir(
      "join",
      JSON.parse(await centre.bestir("host", "add", host, "--json")).token,
    );
    children.push(await startChild(stack, person, supervisor, host));
  }

  async function messagesOf(work) {
    const before = traffic.getReceived();
    await work();
    return traffic.getReceived() - before;
  }

  async function wake(child) {
    await child.takeItem();
    await child.report();
    await until("a wake", () => supervisor.heard()[0]);
    await supervisor.allReceipts(child.id);
  }

  async function figuresWith(hosts) {
    console.error(`Joining ${hosts} hosts`);
    await inLanes(range(hosts).slice(children.length), 2, join);
    const busy = await messagesOf(async () => {
      for (const count of range(WAKES)) await wake(children[count % hosts]);
    });
    const [idle, idlePercent] = await Promise.all([
      messagesOf(() => sleep(IDLE_MS)),
      centre.percentOfCore(IDLE_MS),
    ]);
    return {
      hosts,
      messagesPerWake: rounded(busy / WAKES),
      idleMessagesPerS: rounded((idle / IDLE_MS) * 1000),
      centreIdlePercent: rounded(idlePercent),
    };
  }

  const [small, large] = [await figuresWith(3), await figuresWith(Number(flags.hosts))];
  if (flags.json) return console.log(JSON.stringify({ small, large }));
  console.table({ small, large });
  console.log(
    `A wake takes ${rounded(large.messagesPerWake / small.messagesPerWake)}x the messages.`,
  );
});
