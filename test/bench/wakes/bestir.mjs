// A wake in Bestir: from a child's `report done`, through its outcome, the wake and the attempt, to
// the supervisor's own process. Supervisors are scripted agents in real PTYs. Children are pull
// sessions, which report through the SDK, and are given their items before the clock starts.
//
// Where the time of a wake goes, in milliseconds. These are medians over 150 wakes, from the times
// of each process's socket reads and writes, in a run in which the floor took 4.0.
//
// - Waiting for the report, the outcome, the wake and the attempt to be stored: 4.9.
// - The client, and the hops to the wake-router and to pty-host: about 1.2.
// - pty-host posts the text and the agent takes it: about 2.5.
// - The services' own work, in five steps of 0.5 to 1.3: about 3.9.
//
// So with services that took no time, a wake would take about 2.2x the floor. An atomic batch does
// not help: with sync on, one of two messages took 6.1, two writes in a row 2.7, and one write 1.6.
//
// In a burst, the process that holds the services is the limit, at about twice the processor time
// of nats-server. Its profile is flat: the largest entries are garbage collection, socket writes,
// and stack traces that the NATS client takes for each request, at 4% to 7% each.
import * as fs from "node:fs";
import { join } from "node:path";
import { IN_FLIGHT, inLanes, now, perSecond, range, rest, until } from "./measure.mjs";

const BURST_SUPERVISORS = 8;
const BURST_WAKES = 1_000;
const TEXT = "The tests pass. ".repeat(8);

export class Supervisor {
  #offset = 0;

  static async start(stack, person) {
    const { id } = await person.run({ agent: "scripted", cwd: stack.home, prompt: "stop" });
    const isIdle = (session) => session.status === "idle" && session;
    const session = await until("a supervisor", async () => isIdle(await person.show(id)));
    const transcript = join(stack.home, "sessions", id, `${session.agentSessionId}.jsonl`);
    return Object.assign(new Supervisor(), { id, transcript, person });
  }

  /** The wakes that have reached its process since the last call, each with the time that it did. */
  heard() {
    const file = fs.openSync(this.transcript, "r");
    const added = Buffer.alloc(fs.fstatSync(file).size - this.#offset);
    fs.readSync(file, added, 0, added.length, this.#offset);
    fs.closeSync(file);
    const whole = added.subarray(0, added.lastIndexOf("\n") + 1);
    this.#offset += whole.length;
    const rows = whole.toString().split("\n").filter(Boolean).map(JSON.parse);
    return rows.flatMap(({ type, text, at }) =>
      type === "input" ? (text.match(/^\[bestir wake /gm) ?? []).map(() => ({ at })) : [],
    );
  }

  /** A child counts as live until the receipt of its wake is stored. */
  allReceipts(child) {
    const isAwaited = ({ id }) => child === undefined || id === child;
    return until(
      "receipts",
      async () => !(await this.person.show(this.id)).waitingOn.some(isAwaited),
    );
  }
}

export async function startChild(stack, person, { id: parent }, host) {
  const { id } = await person.run({
    agent: "pull",
    cwd: stack.home,
    prompt: "Work.",
    parent,
    host,
  });
  const client = await stack.client(id);
  let hasReported = false;
  return {
    id,
    async takeItem() {
      if (hasReported) await person.send(id, "Work.");
      await client.acknowledge(null, (await client.next()).delivery);
    },
    async report() {
      hasReported = true;
      const { outcome } = await client.report("done", TEXT);
      if (outcome !== "done") throw new Error(`The report of ${id} was not accepted.`);
    },
  };
}

/** One supervisor with one child. Gives a function that times one wake. */
export async function openPair(stack) {
  const person = await stack.client();
  const supervisor = await Supervisor.start(stack, person);
  const child = await startChild(stack, person, supervisor);
  return async () => {
    await child.takeItem();
    await rest();
    const began = now();
    await child.report();
    const { at } = await until("a wake", () => supervisor.heard()[0]);
    await supervisor.allReceipts();
    return at - began;
  };
}

export async function openBestir(stack) {
  const person = await stack.client();
  const supervisors = await Promise.all(
    range(BURST_SUPERVISORS).map(() => Supervisor.start(stack, person)),
  );
  const children = await inLanes(range(BURST_WAKES), BURST_SUPERVISORS, (index) =>
    startChild(stack, person, supervisors[index % BURST_SUPERVISORS]),
  );
  return {
    latency: await openPair(stack),
    async burst() {
      await inLanes(children, IN_FLIGHT, (child) => child.takeItem());
      const rate = await perSecond(BURST_WAKES, async () => {
        await inLanes(children, IN_FLIGHT, (child) => child.report());
        await Promise.all(supervisors.map((supervisor) => supervisor.allReceipts()));
      });
      const { length } = supervisors.flatMap((supervisor) => supervisor.heard());
      if (length !== BURST_WAKES) throw new Error(`${length} of ${BURST_WAKES} wakes were heard.`);
      return rate;
    },
  };
}
