import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Bus, busAddress } from "@bestir/bus";
import { Client } from "@bestir/client";
import { Home, PtyClient } from "@bestir/machine";
import { expect, onTestFailed, onTestFinished, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };

export const ROOT = join(import.meta.dirname, "..", "..");

/** The path of one of the package's executables. */
export const executable = (name) => join(ROOT, manifest.bin[name]);

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return true;
    return !/State:\s+Z[\s\S]*Threads:\s+1\n/.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** One test's own Bestir: a fresh home and an otherwise empty environment, ended with the test. */
export class Fleet {
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-test-")));
  /** Where sessions work. */
  cwd = join(this.folder, "work");
  /** First on the PATH. */
  bin = join(this.folder, "bin");
  /** The words before each command, such as those that enter a network namespace. */
  launcher = [];
  #children = [];
  #closers = [];

  /** With `afterAll` for `whenOver`, it lasts for all the tests of a file. */
  constructor(env = {}, whenOver = onTestFinished) {
    if (!process.env.NATS_SERVER_BIN) throw new Error("Run these tests with `npm test`.");
    this.env = {
      HOME: join(this.folder, "home"),
      PATH: `${this.bin}:/usr/bin:/bin`,
      LANG: "C.UTF-8",
      BESTIR_HOME: join(this.folder, "bestir"),
      NATS_SERVER_BIN: process.env.NATS_SERVER_BIN,
      // Most tests leave a supervisor idle on purpose, and count its model calls.
      BESTIR_GATE_DELAY: "1h",
      // Most tests that kill a service look at what happens while it is down.
      BESTIR_RESTART: "false",
      ...env,
    };
    for (const folder of [this.cwd, this.bin, this.env.HOME]) fs.mkdirSync(folder);
    // Whatever else is on the PATH, `claude` is the project's own.
    fs.symlinkSync(join(ROOT, "node_modules/.bin/claude"), join(this.bin, "claude"));

    let evidence = "";
    whenOver(async () => {
      evidence = this.logs() + (await this.#screens());
      for (const close of this.#closers) await close();
      for (const child of this.#children) child.kill("SIGKILL");
      await this.bestir(["down", "--all"]);
      await removeWhileInUse(this.folder);
    });
    if (whenOver === onTestFinished) onTestFailed(() => console.log(evidence));
  }

  get home() {
    return new Home(this.env.BESTIR_HOME);
  }

  /** The server's `port` on loopback, and its `token`. */
  get busAccess() {
    return JSON.parse(fs.readFileSync(this.home.busAccess, "utf8"));
  }

  /** Starts one of the package's executables. Its `ended` gives the exit code and the output. */
  start(name, args = [], { env = {}, input = "", cwd = this.cwd } = {}) {
    const options = { cwd, env: { ...this.env, ...env } };
    const [file, ...rest] = [...this.launcher, process.execPath, executable(name), ...args];
    const child = spawn(file, rest, options);
    this.#children.push(child);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        output[stream] += text;
      });
    }
    // A command that refuses its input may leave before it has all been written.
    child.stdin.on("error", () => {}).end(input);
    const ended = once(child, "close").then(([code]) => ({ code, ...output }));
    return Object.assign(child, { output, ended });
  }

  /** Starts a service from its own executable, and waits until it is at work. */
  async service(name, env = {}) {
    const child = this.start(`bestir-${name}`, [], { env });
    await expect.poll(() => child.output.stderr).toContain('"ready"');
    return child;
  }

  bestir(args, options) {
    return this.start("bestir", args, options).ended;
  }

  /** Runs a command that must succeed, and gives what it printed for `--json`. */
  async json([command, ...args], options) {
    const result = await this.bestir([command, "--json", ...args], options);
    expect(result.code, `bestir ${command}: ${result.stderr}`).toBe(0);
    return JSON.parse(result.stdout);
  }

  up(env) {
    return this.json(["up", "--detach"], { env });
  }

  async run(agent, name, prompt, ...rest) {
    return (await this.json(["run", "--agent", agent, "--name", name, prompt, ...rest])).id;
  }

  /** The client that the CLI itself uses. Polling with it spares a process for each look. */
  get client() {
    if (this.sharedClient === undefined) {
      this.sharedClient = new Client({ env: this.env });
      this.#closers.push(() => this.sharedClient.close());
    }
    return this.sharedClient;
  }

  async bus() {
    const bus = await Bus.connect(await busAddress(this.home, this.env), "test");
    this.#closers.push(() => bus.close());
    return bus;
  }

  /** Waits until a session matches, and gives it. */
  async until(id, shape) {
    let session = null;
    const look = async () => {
      session = await this.client.show(id);
      return session;
    };
    try {
      await expect.poll(look).toMatchObject(shape);
    } catch (error) {
      // The comparison shows only the fields that were asked for, which seldom hold the cause.
      if (session !== null) error.message += `\n${whyItStands(session)}`;
      throw error;
    }
    return session;
  }

  untilWakes(id, shapes) {
    return expect.poll(() => this.client.wakes(id)).toMatchObject(shapes);
  }

  async pidOf(service) {
    const { services } = await this.json(["status"]);
    return services.find(({ name }) => name === service)?.pid;
  }

  async kill(pid) {
    process.kill(pid, "SIGKILL");
    await expect.poll(() => isRunning(pid)).toBe(false);
  }

  /** The text of a file in the folder where sessions work. */
  read(name) {
    return fs.readFileSync(join(this.cwd, name), "utf8");
  }

  /** A shell command that blocks until `open()` is called. */
  gate(name) {
    const path = join(this.folder, `${name}.gate`);
    return {
      wait: `until [ -e ${path} ]; do sleep 0.05; done`,
      open: () => fs.writeFileSync(path, ""),
    };
  }

  /** The turns that a scripted agent has been given, from its own transcript. */
  turnsOf({ id, agentSessionId }) {
    return readLines(join(this.home.session(id), `${agentSessionId}.jsonl`))
      .filter(({ type }) => type === "input")
      .map(({ text }) => text);
  }

  async #screens() {
    const pty = await PtyClient.connect(this.home).catch(() => null);
    const ids = [...(pty?.terminals.keys() ?? [])].slice(0, 4);
    const read = (terminal) => pty.call("screen", { terminal }).catch(() => ({ text: "" }));
    const screens = await Promise.all(ids.map(read));
    pty?.close();
    return screens.map(({ text }) => text.replace(/\n+/g, "\n")).join("\n--\n");
  }

  logs() {
    const { logs } = this.home;
    const files = fs.existsSync(logs) ? fs.readdirSync(logs) : [];
    const texts = files.map((name) =>
      fs
        .readFileSync(join(logs, name), "utf8")
        .replace(/.*\[INF\].*\n/g, "")
        .slice(-6_000),
    );
    return [...texts, ...this.#children.map(({ output }) => output.stderr.slice(-5_000))].join("");
  }
}

function whyItStands({ name, status, summary, awaited, outcome }) {
  const lines = [`${name} is ${status}: ${summary}`];
  if (awaited) lines.push(`It waits for: ${awaited}`);
  if (outcome) lines.push(`Its outcome is ${outcome.kind}: ${outcome.text}`);
  return lines.join("\n");
}

export function readLines(path) {
  const lines = fs.readFileSync(path, "utf8").split("\n").slice(0, -1);
  return lines.filter((line) => line !== "").map((line) => JSON.parse(line));
}

/** A process may add a file while the folder is being emptied, and Node's own retries do not list it again. */
export async function removeWhileInUse(folder) {
  const remove = () => fs.rmSync(folder, { recursive: true, force: true });
  await vi.waitFor(remove, { timeout: 30_000 });
}
