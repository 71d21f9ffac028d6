import { execFile, execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { connect as connectToNats } from "@nats-io/transport-node";
import { connect } from "../../../libs/sdk/dist/main.js";

const CLI = join(import.meta.dirname, "../../../services/cli/dist/main.js");

/** What `bestir up` starts, in a temp folder, with the settings as they come. */
export class Stack {
  #defer;

  static async open(defer, settings) {
    const stack = new Stack(defer, settings);
    await stack.bestir("up", "--detach");
    return stack;
  }

  constructor(defer, settings = {}) {
    this.#defer = defer;
    this.home = fs.mkdtempSync(join(tmpdir(), "bestir-bench-"));
    const { PATH, NATS_SERVER_BIN, XDG_CACHE_HOME } = process.env;
    this.env = {
      ...{ PATH, NATS_SERVER_BIN, XDG_CACHE_HOME, HOME: homedir(), BESTIR_HOME: this.home },
      // A supervisor rests between rounds, and is neither to be asked why nor parked.
      ...{ BESTIR_GATE_DELAY: "1h", BESTIR_PARK_AFTER: "1h" },
      ...settings,
    };
    defer(() => fs.rmSync(this.home, { recursive: true, force: true }));
    defer(() => this.bestir("down", "--all"));
  }

  async bestir(...args) {
    const options = { env: this.env, maxBuffer: Infinity };
    return (await promisify(execFile)(process.execPath, [CLI, ...args], options)).stdout;
  }

  /** Of the server, pty-host and the services together. */
  async residentMegabytes() {
    const pids = (await this.#pids()).join();
    const sizes = execFileSync("ps", ["-o", "rss=", "-p", pids], { encoding: "utf8" }).match(
      /\d+/g,
    );
    return sizes.reduce((sum, kibibytes) => sum + (kibibytes * 1024) / 1e6, 0);
  }

  /** What the same processes use in the time to come. It needs Linux. */
  async percentOfCore(forMs) {
    const pids = await this.#pids();
    const threadsOf = (pid) => fs.readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`);
    const usedBy = (thread) =>
      Number.parseInt(fs.readFileSync(`/proc/${thread}/schedstat`, "utf8"), 10);
    const nanoseconds = () => pids.flatMap(threadsOf).reduce((sum, one) => sum + usedBy(one), 0);
    const before = nanoseconds();
    await sleep(forMs);
    return ((nanoseconds() - before) / 1e6 / forMs) * 100;
  }

  async #pids() {
    const { services } = JSON.parse(await this.bestir("status", "--json"));
    return [...new Set(services.map(({ pid }) => pid))];
  }

  /** A client of the SDK: a person's, or that of a pull session. */
  async client(session) {
    const client = await connect({ env: this.env, session, start: false });
    this.#defer(() => client.close());
    return client;
  }

  /** A plain connection to the stack's own server. */
  async nats() {
    const { port, token, listen } = JSON.parse(
      fs.readFileSync(join(this.home, "bus.json"), "utf8"),
    );
    const tls = { ca: listen?.certificate, checkServerIdentity() {} };
    const connection = await connectToNats({
      ...{ servers: `127.0.0.1:${port}`, noAsyncTraces: true, reconnect: false },
      ...(listen ? { user: "centre", pass: token, tls } : { token }),
    });
    this.#defer(() => connection.close());
    return connection;
  }
}
