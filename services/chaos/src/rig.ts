// The stack is nats-server with sync on, pty-host, the wake-router, two runners, the producer, the
// fold and the gateway, each a process of its own. The lease is 1 s and the patience 2 s, so that a
// pause can outlast them. The revival budget is raised, and the gate is put off.
import { BusAccess } from "@bestir/bus";
import { runningServices, stopServices } from "@bestir/client";
import {
  endProcesses,
  endProcessTree,
  type Home,
  identify,
  newId,
  type ProcessIdentity,
  programPath,
  readJson,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { type Daemon, reachBus, startDaemon, startEmbeddedServer } from "@bestir/stack";
import { Link } from "./link.ts";
import { type BusClient, CLIENTS, type Part } from "./plan.ts";

export const SETTINGS = {
  // Short enough for a pause to outlast them, so that claims pass on and stuck agents are replaced.
  BESTIR_LEASE: "1s",
  BESTIR_PATIENCE: "2s",
  // The agents are killed far more often than any budget is meant for.
  BESTIR_MAX_REVIVALS: "1000",
  BESTIR_REVIVAL_BACKOFF: "1ms",
  // A supervisor rests between jobs, and is not to be asked why.
  BESTIR_GATE_DELAY: "1h",
  // Every tree leaves the logs and the services' memory as soon as it is closed.
  BESTIR_ARCHIVE_ABOVE: "0",
  BESTIR_ARCHIVE_AFTER: "1ms",
};
const STOP_GRACE_MS = 10_000;

/** The stack of one run, as the faults see it. */
export interface Rig {
  open(): Promise<void>;
  /** Null where the services reach the bus directly. */
  link(name: BusClient): Link | null;
  /** What is struck in place of a part: the one that stands for its process. */
  targetFor(part: Part): Part;
  mayKill(part: Part): boolean;
  processOf(part: Part): ProcessIdentity | null;
  kill(part: Part): Promise<void>;
  /** Settles once a part that was killed is running again. */
  start(part: Part): Promise<void>;
  /** No fault is a reason for a service to exit. Says why one has, once it is running again. */
  replaceCasualty(): Promise<string | null>;
  close(): Promise<void>;
}

/** Each service is a process of its own, on a link of its own to the bus, and is restarted from here. */
export class SplitRig implements Rig {
  readonly #tell: (line: string) => void;
  readonly #home: Home;
  readonly #userEnv: NodeJS.ProcessEnv;
  readonly #links = new Map<Part, Link>();
  /** A part that has been killed on purpose is not here until it is started again. */
  readonly #running = new Map<Part, { process: ProcessIdentity; daemon: Daemon | null }>();
  /** Every service and agent of this run inherits it, and no other process has it. */
  readonly #mark = newId();
  #bus = { port: 0, token: "" };

  /** `userEnv` serves only to find a server. None of it reaches the services or the evidence. */
  constructor(home: Home, userEnv: NodeJS.ProcessEnv, tell: (line: string) => void) {
    this.#tell = tell;
    this.#home = home;
    this.#userEnv = userEnv;
  }

  async open(): Promise<void> {
    await this.start("nats");
    await (await reachBus(this.#home, { BESTIR_HOME: this.#home.root }, this.#tell))?.close();
    for (const name of CLIENTS) this.#links.set(name, await Link.open(() => this.#bus.port));
    for (const part of ["pty-host", ...CLIENTS] as const) await this.start(part);
  }

  link(name: BusClient): Link {
    return this.#links.get(name) as Link;
  }

  targetFor(part: Part): Part {
    return part;
  }

  mayKill(): boolean {
    return true;
  }

  processOf(part: Part): ProcessIdentity | null {
    return this.#running.get(part)?.process ?? null;
  }

  async start(part: Part): Promise<void> {
    const daemon = part === "nats" ? await this.#startBus() : await this.#startService(part);
    const pid =
      daemon?.pid ?? (await runningServices(this.#home)).find((s) => s.name === part)?.pid;
    const process = pid === undefined ? null : await identify(pid);
    if (process === null) throw new Refusal(`${part} stopped as soon as it was started.`);
    this.#running.set(part, { process, daemon });
  }

  async kill(part: Part): Promise<void> {
    const process = this.processOf(part);
    this.#running.delete(part);
    if (process !== null) await endProcesses([process], 0, ["SIGKILL"]);
  }

  async replaceCasualty(): Promise<string | null> {
    for (const [part, { daemon }] of this.#running) {
      const failure = await daemon?.failure();
      if (!failure) continue;
      await this.start(part);
      return `${part} stopped by itself: ${failure.message}`;
    }
    return null;
  }

  async close(): Promise<void> {
    for (const part of CLIENTS) await this.kill(part);
    for (const link of this.#links.values()) link.close();
    // pty-host takes its agents with it. The mark finds any that an earlier one left.
    const ptyHost = this.processOf("pty-host");
    if (ptyHost !== null) await endProcesses([ptyHost], STOP_GRACE_MS);
    await stopServices(this.#home, ["nats"]);
    await endProcessTree(`CHAOS_RUN=${this.#mark}`, null, true);
  }

  async #startBus(): Promise<null> {
    await startEmbeddedServer(this.#home, this.#userEnv, this.#tell);
    this.#bus = (await readJson(this.#home.busAccess, BusAccess)) ?? this.#bus;
    return null;
  }

  #startService(part: Part): Promise<Daemon> {
    const link = this.#links.get(part);
    return startDaemon(
      this.#home,
      part,
      [process.execPath, programPath(part.replace(/-\d$/, ""))],
      {
        ...SETTINGS,
        PATH: this.#userEnv.PATH,
        HOME: this.#home.root,
        CHAOS_RUN: this.#mark,
        BESTIR_NATS_URL: link && `nats://${this.#bus.token}@${link.address}`,
      },
    );
  }
}
