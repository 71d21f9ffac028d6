import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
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

  /** A client of the SDK: a person's, or that of a pull session. */
  async client(session) {
    const client = await connect({ env: this.env, session, start: false });
    this.#defer(() => client.close());
    return client;
  }

  /** A plain connection to the stack's own server. */
  async nats() {
    const { port, token } = JSON.parse(fs.readFileSync(join(this.home, "bus.json"), "utf8"));
    const options = { servers: `127.0.0.1:${port}`, token, noAsyncTraces: true, reconnect: false };
    const connection = await connectToNats(options);
    this.#defer(() => connection.close());
    return connection;
  }
}
