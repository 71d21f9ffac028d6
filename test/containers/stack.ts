import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import getPort from "get-port";
import { expect } from "vitest";
import { ROOT } from "../support/fleet.ts";

/** The compose stack under a name of its own, driven by the commands that the manual gives. */
export class Stack {
  project = `bestir-test-${randomUUID().slice(0, 8)}`;
  port = 0;
  #files;
  #token = "";

  constructor(...files) {
    this.#files = files.flatMap((file) => ["--file", file]);
  }

  async up(...flags) {
    this.port ||= await getPort();
    await this.compose("up", "--detach", "--wait", ...flags).catch(async (error) => {
      throw new Error(`${error.message}\n${await this.logs()}`);
    });
    const { url } = await this.bestir("dashboard");
    this.#token = url.split("#token=")[1];
    return url;
  }

  down() {
    return this.compose("down", "--volumes", "--timeout", "1");
  }

  logs() {
    return this.compose("logs", "--tail", "25", "--no-color");
  }

  /** A buffer among the arguments is its input. */
  async docker(...args) {
    const env = { ...process.env, BESTIR_GATEWAY_PORT: String(this.port || 1), AGENT_PACKAGES: "" };
    const options = { cwd: ROOT, env, maxBuffer: 64 * 1024 * 1024 };
    const running = promisify(execFile)(
      "docker",
      args.filter((arg) => !Buffer.isBuffer(arg)),
      options,
    );
    running.child.stdin.end(args.find(Buffer.isBuffer));
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.message}\n${error.stdout.slice(-4_000)}`);
    });
    return stdout;
  }

  compose(...args) {
    return this.docker("compose", "--project-name", this.project, ...this.#files, ...args);
  }

  container(service) {
    return `${this.project}-${service}-1`;
  }

  sh(service, script) {
    return this.docker("exec", this.container(service), "sh", "-c", script);
  }

  async bestir(command, ...args) {
    const words = ["exec", this.container("gateway"), "bestir", command, "--json", ...args];
    return JSON.parse(await this.docker(...words));
  }

  /** Reads through the published port, as a browser on this machine does. */
  async get(path) {
    const headers = { authorization: `Bearer ${this.#token}` };
    return (await fetch(`http://127.0.0.1:${this.port}/api${path}`, { headers })).json();
  }

  until(name, shape) {
    return expect.poll(() => this.get(`/sessions/${name}`)).toMatchObject(shape);
  }
}
