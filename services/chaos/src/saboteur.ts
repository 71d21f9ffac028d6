// The faults come 1.5 s apart on average, last up to 2.5 s, and may overlap. They hold off once the
// agents or the plan have got nowhere for 10 s. The seed fixes their kinds, targets and times. It
// cannot fix what the fleet is doing at the time, so a failure may take several runs to come again.
//
// - `SIGKILL`: Any process of the stack, which is then started again; or an agent, which Bestir
//   must resume.
// - `SIGSTOP`, then `SIGCONT`: Any process of the stack, or an agent.
// - A link is cut, or delivers late: The loopback proxy between one service and the bus. An agent
//   shares the link of the runner that first launched it.
// - A kill in mid-write: The writer or the bus, with a dispatch, report, outcome, wake, claim,
//   attempt, receipt, candidate or landing half sent, or sent and not acknowledged.
import { errorCode, isAlive } from "@bestir/machine";
import { pause } from "@bestir/runtime";
import { isRunning, type Writer } from "./checker.ts";
import { type BusClient, type Fault, type Part, type PlannedFault, WRITES } from "./plan.ts";
import type { Rig } from "./rig.ts";

/** How long a fault waits for the write that it is aimed at. */
const WRITE_WAIT_MAX_MS = 5_000;

/** Inflicts faults, several at a time, and undoes each when its time is up or the run is over. */
export class Saboteur {
  /** Only those that struck. One that found no target, or a target in another's grip, is left out. */
  faults = 0;
  readonly #taken = new Set<string>();
  readonly #rig: Rig;
  readonly #agents: () => Writer[];
  readonly #note: (line: string) => void;
  readonly #over: AbortSignal;

  constructor(rig: Rig, agents: () => Writer[], note: (line: string) => void, over: AbortSignal) {
    this.#rig = rig;
    this.#agents = agents;
    this.#note = note;
    this.#over = over;
  }

  /** Settles once the fault has been undone. */
  async inflict(fault: PlannedFault): Promise<void> {
    const { forMs } = fault;
    switch (fault.do) {
      case "kill": {
        const part = this.#rig.targetFor(fault.part);
        return this.#rig.mayKill(part) ? this.#restart(part, `kill ${part}`, forMs) : undefined;
      }
      case "pause": {
        const part = this.#rig.targetFor(fault.part);
        const target = this.#rig.processOf(part);
        if (target === null) return;
        return this.#pause(part, target.pid, () => isAlive(target), forMs);
      }
      case "kill-agent":
      case "pause-agent": {
        const agents = this.#agents();
        const agent = agents[Math.floor(fault.which * agents.length)];
        if (agent === undefined) return;
        const name = `agent ${agent.pid}`;
        if (fault.do === "pause-agent")
          return this.#pause(name, agent.pid, () => isRunning(agent), forMs);
        signal(agent.pid, "SIGKILL");
        return this.#strike(`kill ${name}`);
      }
      case "cut":
      case "stall":
        return this.#alone(`link ${fault.link}`, async () => {
          const link = this.#rig.link(fault.link);
          if (link === null) return;
          link[fault.do]();
          this.#strike(`${fault.do} the link of ${fault.link} for ${forMs} ms`);
          await pause(forMs, this.#over);
          link.mend();
        });
      case "mid-write":
        return this.#midWrite(fault, forMs);
    }
  }

  async #midWrite(
    { write, torn, victim }: Extract<Fault, { do: "mid-write" }>,
    forMs: number,
  ): Promise<void> {
    const { subject, by } = WRITES[write];
    const sprung: BusClient[] = [];
    const links = by.flatMap((name) => {
      const link = this.#rig.link(name);
      return link === null ? [] : { name, link };
    });
    if (links.length === 0) return;
    await this.#alone("traps", async () => {
      const waiting = new AbortController();
      for (const { name, link } of links) {
        const onSprung = (): void => {
          sprung.push(name);
          waiting.abort();
        };
        link.trap = { subject, torn, onSprung };
      }
      await pause(WRITE_WAIT_MAX_MS, AbortSignal.any([waiting.signal, this.#over]));
      for (const { link } of links) link.trap = null;
    });
    const [writer] = sprung;
    if (writer === undefined) return;
    const part = victim === "writer" ? writer : victim;
    const how = torn ? "half sent" : "sent and not acknowledged";
    await this.#restart(part, `kill ${part} with ${writer}'s ${write} ${how}`, forMs);
  }

  #restart(part: Part, what: string, forMs: number): Promise<void> {
    return this.#alone(part, async () => {
      await this.#rig.kill(part);
      this.#strike(`${what}, for ${forMs} ms`);
      await pause(forMs, this.#over);
      await this.#rig.start(part);
    });
  }

  #pause(
    name: string,
    pid: number,
    isOurs: () => boolean | Promise<boolean>,
    forMs: number,
  ): Promise<void> {
    return this.#alone(name, async () => {
      if (!(await isOurs())) return;
      signal(pid, "SIGSTOP");
      this.#strike(`pause ${name} for ${forMs} ms`);
      await pause(forMs, this.#over);
      if (await isOurs()) signal(pid, "SIGCONT");
    });
  }

  async #alone(target: string, work: () => Promise<void>): Promise<void> {
    if (this.#taken.has(target)) return;
    this.#taken.add(target);
    await work().finally(() => this.#taken.delete(target));
  }

  #strike(what: string): void {
    this.faults++;
    this.#note(what);
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (errorCode(error) !== "ESRCH") throw error;
  }
}
