import { execFile } from "node:child_process";
import { autostartEnvironment, type Home, programPath } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import * as z from "zod";
import type { Connection } from "../connection.ts";
import { type Abortable, unlessAborted } from "../waiting.ts";
import { type RunningService, runningServices } from "./members.ts";
import { readStatus, type StackStatus } from "./status.ts";
import { type Stopped, stopStack } from "./stop.ts";

const UpOutput = z.object({ started: z.array(z.string()) });

export interface Started {
  /** Those that were not running before. */
  readonly started: string[];
  readonly services: RunningService[];
}

/** The services of this machine. */
export class Stack {
  readonly #connection: Connection;
  readonly #home: Home;
  readonly #env: NodeJS.ProcessEnv;
  #starting: Promise<string[]> | null = null;

  constructor(connection: Connection, home: Home, env: NodeJS.ProcessEnv) {
    this.#connection = connection;
    this.#home = home;
    this.#env = env;
  }

  /** Starts whatever is not running, and returns when all of it answers. It outlives the caller. */
  up({ signal }: Abortable = {}): Promise<Started> {
    return unlessAborted(signal, () => this.#start(this.#env));
  }

  /**
   * As `up`, for a call that only needs a stack: later sessions get none of this caller's keys.
   * @internal
   */
  autostart(): Promise<Started> {
    return this.#start(autostartEnvironment(this.#env));
  }

  /** Stops the services. Agents keep running, unless `all` is set. */
  down({ all = false, signal }: { all?: boolean } & Abortable = {}): Promise<Stopped> {
    return unlessAborted(signal, () => stopStack(this.#home, { all }));
  }

  status(): Promise<StackStatus> {
    return readStatus(this.#connection, this.#home, this.#env);
  }

  async #start(env: NodeJS.ProcessEnv): Promise<Started> {
    this.#starting ??= this.#runUp(env).finally(() => {
      this.#starting = null;
    });
    return { started: await this.#starting, services: await runningServices(this.#home) };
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
