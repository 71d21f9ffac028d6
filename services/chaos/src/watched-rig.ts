import { setTimeout as sleep } from "node:timers/promises";
import { runningServices, stopStack } from "@bestir/client";
import {
  endProcesses,
  endProcessTree,
  type Home,
  identify,
  isAlive,
  newId,
  type ProcessIdentity,
} from "@bestir/machine";
import { locateNatsServer, serverEnvironment, startStack } from "@bestir/stack";
import type { Part } from "./plan.ts";
import { type Rig, SETTINGS } from "./rig.ts";

/** The wake-router stands for all the services, which share a process. */
const PROCESSES = ["nats", "pty-host", "wake-router"] as const;
/** Kills that came closer together would be a crash loop, which the stack rightly gives up on. */
const KILL_GAP_MS = 70_000;
const RESTART_WAIT_MAX_MS = 40_000;
const LOOK_INTERVAL_MS = 100;

/** The stack as `bestir up` runs it. Whatever is killed is restarted by the stack itself, or not at all. */
export class WatchedRig implements Rig {
  readonly #home: Home;
  readonly #userEnv: NodeJS.ProcessEnv;
  readonly #tell: (line: string) => void;
  readonly #running = new Map<Part, ProcessIdentity>();
  readonly #killedAt = new Map<Part, number>();
  readonly #mark = newId();

  constructor(home: Home, userEnv: NodeJS.ProcessEnv, tell: (line: string) => void) {
    this.#home = home;
    this.#userEnv = userEnv;
    this.#tell = tell;
  }

  async open(): Promise<void> {
    const [home, progress] = [this.#home, this.#tell];
    const server = await locateNatsServer({ env: serverEnvironment(this.#userEnv), progress });
    const env = {
      ...SETTINGS,
      ...{ PATH: this.#userEnv.PATH, HOME: home.root, CHAOS_RUN: this.#mark },
      ...{ BESTIR_HOME: home.root, NATS_SERVER_BIN: server.path },
    };
    await startStack({ home, env, progress });
    for (const part of PROCESSES) await this.start(part);
  }

  link(): null {
    return null;
  }

  targetFor(part: Part): Part {
    return part === "nats" || part === "pty-host" ? part : "wake-router";
  }

  mayKill(part: Part): boolean {
    return performance.now() - (this.#killedAt.get(part) ?? -Infinity) > KILL_GAP_MS;
  }

  processOf(part: Part): ProcessIdentity | null {
    return this.#running.get(part) ?? null;
  }

  async kill(part: Part): Promise<void> {
    const process = this.processOf(part);
    this.#running.delete(part);
    this.#killedAt.set(part, performance.now());
    if (process !== null) await endProcesses([process], 0, ["SIGKILL"]);
  }

  async start(part: Part): Promise<void> {
    for (let waitedMs = 0; waitedMs < RESTART_WAIT_MAX_MS; waitedMs += LOOK_INTERVAL_MS) {
      const pid = (await runningServices(this.#home)).find(({ name }) => name === part)?.pid;
      const process = pid === undefined ? null : await identify(pid);
      if (process !== null) return void this.#running.set(part, process);
      await sleep(LOOK_INTERVAL_MS);
    }
    throw new Error(`${part} was not restarted within ${RESTART_WAIT_MAX_MS / 1000} s.`);
  }

  async replaceCasualty(): Promise<string | null> {
    for (const [part, process] of this.#running) {
      if ((await isAlive(process)) || this.#running.get(part) !== process) continue;
      await this.start(part);
      return `${part} stopped by itself, or was taken to hang. See logs/watchdog.log.`;
    }
    return null;
  }

  async close(): Promise<void> {
    await stopStack(this.#home, { all: true });
    await endProcessTree(`CHAOS_RUN=${this.#mark}`, null, true);
  }
}
