import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFailed, onTestFinished } from "vitest";

/** A nats-server that the test runs itself, as somebody's own would be. */
export class Server {
  #process = null;
  #log = "";

  constructor(config, launcher = []) {
    this.command = [...launcher, process.env.NATS_SERVER_BIN, "--config", config];
    onTestFinished(() => this.kill());
    onTestFailed(() =>
      console.log(this.#log.replace(/.*\[INF\](?!.*leader).*\n/g, "").slice(-3_000)),
    );
  }

  async start() {
    const [file, ...args] = this.command;
    const from = this.#log.length;
    this.#process = spawn(file, args, { stdio: ["ignore", "ignore", "pipe"] });
    this.#process.stderr.setEncoding("utf8").on("data", (text) => {
      this.#log += text;
    });
    await expect.poll(() => this.#log.slice(from)).toContain("Server is ready");
    return this;
  }

  async reload() {
    const from = this.#log.length;
    this.#process.kill("SIGHUP");
    await expect.poll(() => this.#log.slice(from)).toContain("Reloaded server configuration");
  }

  async kill() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }
}
