// docs/reference/limits.md lists the files that matter to a user. The others are:
//
// - `profiles/`: A script for each `command` of a profile.
// - `machine`: An id that tells this home from another with the same host name.
// - `host.json`, `provisioned.json`, `reached.json`: This host's name, which buses have been given
//   their stores, and how far those have come.
// - `terminals/ID/`: One launch's mailbox, hooks and first turn, until its process has ended.
// - `landing/`, `ports/`, `trusted/`: The checkout of a candidate while it is checked; which
//   worktree has which ports; each `.bestir.toml` as it was trusted.
// - `shell/`, `opencode/`: The hooks that plain terminals give to shells and to opencode.
// - `sleeps-SERVICE.json`: When the machine slept.
// - `run/`, `bin/`: pty-host's socket, who is running, and the `bestir` that agents call.
// - `alerts/`: Which alerts the gateway has sent.
import { homedir, hostname } from "node:os";
import { join, resolve } from "node:path";
import { FORMAT_VERSION, HostName, hostNameFrom, messageOf, Refusal } from "@bestir/protocol";
import * as z from "zod";
import { makeFolder, readJson, readJsonQuickly, writeJson } from "../files/files.ts";

const Identity = z.looseObject({ v: z.literal(FORMAT_VERSION), host: HostName });

/** The layout of `$BESTIR_HOME`. */
export class Home {
  readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  static of(env: NodeJS.ProcessEnv): Home {
    return new Home(env.BESTIR_HOME || join(homedir(), ".bestir"));
  }

  /** Holds `bestir` alone, so that putting it on an agent's PATH changes no other command. */
  get bin(): string {
    return join(this.root, "bin");
  }
  /** The embedded server's port and credential. */
  get busAccess(): string {
    return join(this.root, "bus.json");
  }
  /** The buses that have been given their stores, so that a loss is never taken for a new start. */
  get provisioned(): string {
    return join(this.root, "provisioned.json");
  }
  /** How far each disk store has come, so that one whose end is lost is not taken for a short one. */
  get reached(): string {
    return join(this.root, "reached.json");
  }
  /** Written by the user, if at all. */
  get settings(): string {
    return join(this.root, "settings.toml");
  }
  get nats(): string {
    return join(this.root, "nats");
  }
  get logs(): string {
    return join(this.root, "logs");
  }
  get run(): string {
    return join(this.root, "run");
  }
  get ptySocket(): string {
    return join(this.run, "pty-host.sock");
  }
  get spool(): string {
    return join(this.root, "spool");
  }
  get terminals(): string {
    return join(this.root, "terminals");
  }
  /** What one launch needs: its mailbox, its hooks, its first turn. Removed on release. */
  terminal(id: string): string {
    return join(this.terminals, id);
  }
  get sessions(): string {
    return join(this.root, "sessions");
  }
  /** What outlives a session's processes and must stay off the bus. */
  session(id: string): string {
    return join(this.sessions, id);
  }

  async create(): Promise<void> {
    try {
      await makeFolder(this.run);
    } catch (error) {
      throw new Refusal(
        `Cannot use ${this.root} (${messageOf(error)}). Set BESTIR_HOME to a folder that you can write.`,
      );
    }
  }

  /** This host's name. It is kept, because a laptop's own name changes with the network. */
  async hostName(): Promise<string> {
    const identity = await readJsonQuickly(this.#identity, Identity);
    if (identity !== null) return identity.host;
    const host = hostNameFrom(hostname());
    await this.setHostName(host);
    return host;
  }

  async setHostName(host: string): Promise<void> {
    await this.create();
    const identity = await readJson(this.#identity, Identity);
    await writeJson(this.#identity, { ...identity, v: FORMAT_VERSION, host });
  }

  get #identity(): string {
    return join(this.root, "host.json");
  }
}
