// A wake in Bestir: from a child's `report done`, through its outcome, the wake and the attempt, to
// the supervisor's own process. Supervisors are scripted agents in real PTYs. Children are pull
// sessions, which report through the SDK, and are given their items before the clock starts.
//
// Where the time of a wake goes, in milliseconds. These are medians over 300 wakes, from the times
// of each process's socket writes.
//
// - The request reaches the wake-router, which tests it: 0.5.
// - The report is stored, read back and judged: 1.0.
// - The outcome is stored and read back: 0.8.
// - The wake is stored, and the runner reads it and looks at the agent: 1.4.
// - The runner asks the bus whether the fleet has been halted: 0.4.
// - The attempt is stored, and the transcript is searched for the wake: 1.1.
// - pty-host checks the epoch and posts the text: 0.9.
//
// The rest of the time goes to the client's reading its item, and to the agent's taking the text.
//
// In a burst, the process that holds the services is the limit. Under a profiler it spends 1.2 ms
// of processor time on a wake, and nats-server 0.4 ms. The profile is flat: the largest entries are
// stack traces that the NATS client takes for each request and garbage collection, at 5% each. The
// runner's rules take 6%, and zod 4%.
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
