// The stacks that a run can break. In a `SplitRig`, nats-server with sync on, pty-host, the
// wake-router, two runners, the producer, the fold and the gateway are each a process of their own.
// The lease is 1 s and the patience 2 s, so that a pause can outlast them. The revival budget is
// raised, and the gate is put off.

import { setTimeout as sleep } from "node:timers/promises";
import { BusAccess } from "@bestir/bus";
import { runningServices, stopServices, stopStack } from "@bestir/client";
import {
  endProcesses,
  endProcessTree,
  type Home,
  identify,
  isAlive,
  newId,
  type ProcessIdentity,
  programPath,
  readJson,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import {
  type Daemon,
  locateNatsServer,
  reachBus,
  serverEnvironment,
  startDaemon,
  startEmbeddedServer,
  startStack,
} from "@bestir/stack";
import { Link } from "./link.ts";
import { type BusClient, CLIENTS, type Part } from "./plan.ts";

const SETTINGS = {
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
export abstract class Rig {
  protected readonly home: Home;
  /** It serves only to find a server. None of it reaches the services or the evidence. */
  protected readonly userEnv: NodeJS.ProcessEnv;
  protected readonly tell: (line: string) => void;
  /** A part that has been killed on purpose is not here until it is started again. */
  protected readonly running = new Map<Part, ProcessIdentity>();
  /** Every service and agent of this run inherits it, and no other process has it. */
  readonly #mark = newId();

  constructor(home: Home, userEnv: NodeJS.ProcessEnv, tell: (line: string) => void) {
    this.home = home;
    this.userEnv = userEnv;
    this.tell = tell;
  }

  abstract open(): Promise<void>;
  /** Null where the services reach the bus directly. */
  abstract link(name: BusClient): Link | null;
  /** Settles once a part that was killed is running again. */
  abstract start(part: Part): Promise<void>;
  /** No fault is a reason for a service to exit. Says why one has, once it is running again. */
  abstract replaceCasualty(): Promise<string | null>;

  /** What is struck in place of a part: the one that stands for its process. */
  targetFor(part: Part): Part {
    return part;
  }

  mayKill(_: Part): boolean {
    return true;
  }

  processOf(part: Part): ProcessIdentity | null {
    return this.running.get(part) ?? null;
  }

  async kill(part: Part): Promise<void> {
    const process = this.processOf(part);
    this.running.delete(part);
    if (process !== null) await endProcesses([process], 0, ["SIGKILL"]);
  }

  /** The mark finds any agent that an earlier pty-host left. */
  async close(): Promise<void> {
    await endProcessTree(`CHAOS_RUN=${this.#mark}`, null, true);
  }

  protected get env(): NodeJS.ProcessEnv {
    return { ...SETTINGS, PATH: this.userEnv.PATH, HOME: this.home.root, CHAOS_RUN: this.#mark };
  }

  /** Notes a part's process, by default the one that it has registered. False if there is none. */
  protected async find(part: Part, given?: number): Promise<boolean> {
    const pid = given ?? (await runningServices(this.home)).find(({ name }) => name === part)?.pid;
    const process = pid === undefined ? null : await identify(pid);
    if (process !== null) this.running.set(part, process);
    return process !== null;
  }
}

/** Each service is a process of its own, on a link of its own to the bus, and is restarted from here. */
export class SplitRig extends Rig {
  readonly #links = new Map<Part, Link>();
  readonly #daemons = new Map<Part, Daemon | null>();
  #bus = { port: 0, token: "" };

  async open(): Promise<void> {
    await this.start("nats");
    await (await reachBus(this.home, { BESTIR_HOME: this.home.root }, this.tell))?.close();
    for (const name of CLIENTS) this.#links.set(name, await Link.open(() => this.#bus.port));
    for (const part of ["pty-host", ...CLIENTS] as const) await this.start(part);
  }

  link(name: BusClient): Link {
    return this.#links.get(name) as Link;
  }

  async start(part: Part): Promise<void> {
    const daemon = part === "nats" ? await this.#startBus() : await this.#startService(part);
    if (!(await this.find(part, daemon?.pid)))
      throw new Refusal(`${part} stopped as soon as it was started.`);
    this.#daemons.set(part, daemon);
  }

  override kill(part: Part): Promise<void> {
    this.#daemons.delete(part);
    return super.kill(part);
  }

  async replaceCasualty(): Promise<string | null> {
    for (const [part, daemon] of this.#daemons) {
      const failure = await daemon?.failure();
      if (!failure) continue;
      await this.start(part);
      return `${part} stopped by itself: ${failure.message}`;
    }
    return null;
  }

  override async close(): Promise<void> {
    for (const part of CLIENTS) await this.kill(part);
    for (const link of this.#links.values()) link.close();
    // pty-host takes its agents with it.
    const ptyHost = this.processOf("pty-host");
    if (ptyHost !== null) await endProcesses([ptyHost], STOP_GRACE_MS);
    await stopServices(this.home, ["nats"]);
    await super.close();
  }

  async #startBus(): Promise<null> {
    await startEmbeddedServer(this.home, this.userEnv, this.tell);
    this.#bus = (await readJson(this.home.busAccess, BusAccess)) ?? this.#bus;
    return null;
  }

  #startService(part: Part): Promise<Daemon> {
    const link = this.#links.get(part);
    const command = [process.execPath, programPath(part.replace(/-\d$/, ""))] as const;
    const BESTIR_NATS_URL = link && `nats://${this.#bus.token}@${link.address}`;
    return startDaemon(this.home, part, command, { ...this.env, BESTIR_NATS_URL });
  }
}

/** The wake-router stands for all the services, which share a process. */
const PROCESSES = ["nats", "pty-host", "wake-router"] as const;
/** Kills that came closer together would be a crash loop, which the stack rightly gives up on. */
const KILL_GAP_MS = 70_000;
const RESTART_WAIT_MAX_MS = 40_000;
const LOOK_INTERVAL_MS = 100;

/** The stack as `bestir up` runs it. Whatever is killed is restarted by the stack itself, or not at all. */
export class WatchedRig extends Rig {
  readonly #killedAt = new Map<Part, number>();

  async open(): Promise<void> {
    const [home, progress] = [this.home, this.tell];
    const server = await locateNatsServer({ env: serverEnvironment(this.userEnv), progress });
    const env = { ...this.env, BESTIR_HOME: home.root, NATS_SERVER_BIN: server.path };
    await startStack({ home, env, progress });
    for (const part of PROCESSES) await this.start(part);
  }

  link(): null {
    return null;
  }

  override targetFor(part: Part): Part {
    return part === "nats" || part === "pty-host" ? part : "wake-router";
  }

  override mayKill(part: Part): boolean {
    return performance.now() - (this.#killedAt.get(part) ?? -Infinity) > KILL_GAP_MS;
  }

  override kill(part: Part): Promise<void> {
    this.#killedAt.set(part, performance.now());
    return super.kill(part);
  }

  async start(part: Part): Promise<void> {
    for (let waitedMs = 0; waitedMs < RESTART_WAIT_MAX_MS; waitedMs += LOOK_INTERVAL_MS) {
      if (await this.find(part)) return;
      await sleep(LOOK_INTERVAL_MS);
    }
    throw new Error(`${part} was not restarted within ${RESTART_WAIT_MAX_MS / 1000} s.`);
  }

  async replaceCasualty(): Promise<string | null> {
    for (const [part, process] of this.running) {
      if ((await isAlive(process)) || this.running.get(part) !== process) continue;
      await this.start(part);
      return `${part} stopped by itself, or was taken to hang. See logs/watchdog.log.`;
    }
    return null;
  }

  override async close(): Promise<void> {
    await stopStack(this.home, { all: true });
    await super.close();
  }
}
