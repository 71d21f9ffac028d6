import { execFile } from "node:child_process";
import {
  autostartEnvironment,
  endProcesses,
  type Home,
  PtyClient,
  programPath,
  registered,
  withLock,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import * as z from "zod";
import type { Connection } from "../connection.ts";
import { type Abortable, unlessAborted } from "../waiting.ts";
import {
  BUS_SERVICES,
  processesOf,
  type RunningService,
  runningServices,
  STACK,
} from "./members.ts";
import { setKeptUp } from "./outages.ts";
import { readStatus, type StackStatus } from "./status.ts";

/** Longer than pty-host gives its terminals. */
const STOP_GRACE_MS = 15_000;

const UpOutput = z.object({ started: z.array(z.string()) });

export interface Started {
  /** Those that were not running before. */
  readonly started: string[];
  readonly services: RunningService[];
}

/** The services of this machine. */
export class Stack {
  readonly #connection: Connection;
  #starting: Promise<string[]> | null = null;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Starts whatever is not running, and returns when all of it answers. It outlives the caller. */
  up({ signal }: Abortable = {}): Promise<Started> {
    return unlessAborted(signal, () => this.#start(this.#connection.env));
  }

  /**
   * As `up`, for a call that only needs a stack: later sessions get none of this caller's keys.
   * @internal
   */
  autostart(): Promise<Started> {
    return this.#start(autostartEnvironment(this.#connection.env));
  }

  /** Stops the services. Agents keep running, unless `all` is set. */
  down({ all = false, signal }: { all?: boolean } & Abortable = {}): Promise<Stopped> {
    return unlessAborted(signal, () => stopStack(this.#connection.home, { all }));
  }

  status(): Promise<StackStatus> {
    return readStatus(this.#connection);
  }

  async #start(env: NodeJS.ProcessEnv): Promise<Started> {
    this.#starting ??= this.#runUp(env).finally(() => {
      this.#starting = null;
    });
    return {
      started: await this.#starting,
      services: await runningServices(this.#connection.home),
    };
  }

  /** By the command, which alone holds the services' code and knows how to get a server. */
  #runUp(env: NodeJS.ProcessEnv): Promise<string[]> {
    const args = [programPath("cli"), "up", "--detach", "--json"];
    return new Promise<string>((resolve, reject) => {
      execFile(process.execPath, args, { env }, (error, stdout, stderr) => {
        if (error === null) resolve(stdout);
        else reject(new Refusal(/^bestir: (.*)/m.exec(stderr)?.[1] ?? error.message));
      });
    }).then((output) => UpOutput.parse(JSON.parse(output)).started);
  }
}

export interface Stopped {
  readonly stopped: string[];
  /** How many terminals were left running. Null if pty-host would not say. */
  readonly terminals: number | null;
}

/** Stops the stack. pty-host stays while it has live terminals, unless `all` is set. */
export async function stopStack(home: Home, { all }: { all: boolean }): Promise<Stopped> {
  // This refuses a stack that cannot be signalled from here, before anything is changed.
  await processesOf(home, STACK);
  return withLock(home, "stack", async () => {
    const before = await runningServices(home);
    await setKeptUp(home, false);
    await stopServices(home, BUS_SERVICES);
    await stopServices(home, ["watchdog"]);
    if (all) await stopServices(home, ["pty-host"]);
    const terminals = await stopIdlePtyHost(home);
    // A service manager would restart a server that stopped under its unit.
    await stopServices(home, ["bus-unit"]);
    await stopServices(home, ["nats"]);
    const kept = terminals === 0 ? null : "pty-host";
    return { stopped: before.map(({ name }) => name).filter((name) => name !== kept), terminals };
  });
}

/** Ends the registered processes that run any of these services. */
export async function stopServices(home: Home, names: readonly string[]): Promise<void> {
  await endProcesses(await processesOf(home, names), STOP_GRACE_MS);
}

/** Stops pty-host if it is known to have no live terminal. Returns how many it has. */
export async function stopIdlePtyHost(home: Home): Promise<number | null> {
  const terminals = await liveTerminals(home);
  if (terminals === 0) await stopServices(home, ["pty-host"]);
  return terminals;
}

async function liveTerminals(home: Home): Promise<number | null> {
  if (!(await registered(home)).some(({ services }) => services.includes("pty-host"))) return 0;
  const pty = await PtyClient.connect(home, STOP_GRACE_MS).catch(() => null);
  pty?.close();
  return pty && [...pty.terminals.values()].filter(({ exit }) => exit === null).length;
}
