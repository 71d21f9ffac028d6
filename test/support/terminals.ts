import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { TerminalStore } from "@bestir/bus";
import { PtyClient } from "@bestir/machine";
import { expect } from "vitest";

/** A plain terminal of a fleet that is up, driven through the client that the CLI uses. */
export class Shell {
  static async open(fleet, { shell = "bash", cwd = fleet.cwd } = {}) {
    // Without this folder, fish starts a background job to fill it from the manual pages.
    const completions = join(fleet.env.HOME, ".local/share/fish/generated_completions");
    fs.mkdirSync(completions, { recursive: true });
    const { host, id } = await fleet.client.terminals.open({ shell, cwd });
    return Object.assign(new Shell(), { fleet, host, id, key: `${host}.${id}` });
  }

  view() {
    return this.fleet.client.terminals.find(this.id);
  }

  /** Waits until `term ls` would match, and gives that row. */
  async until(shape) {
    let view = null;
    const look = async () => {
      view = await this.view();
      return view;
    };
    await expect.poll(look).toMatchObject(shape);
    return view;
  }

  /** Waits until it is active with a snapshot that matches. */
  shows(snapshot) {
    return this.until({ state: "active", snapshot });
  }

  type(text, options) {
    return this.fleet.client.terminals.type(this.id, text, options);
  }

  sleep() {
    return this.fleet.client.terminals.sleep(this.id);
  }

  wake(options) {
    return this.fleet.client.terminals.wake(this.id, options);
  }

  async screen() {
    const pty = await PtyClient.connect(this.fleet.home);
    const reply = pty.call("screen", { terminal: this.id, lines: 200 });
    return (await reply.finally(() => pty.close())).text;
  }

  prints(text) {
    return expect.poll(() => this.screen()).toContain(text);
  }
}

/** Runs `bestir term VERB`, which must succeed, and gives what it printed for `--json`. */
export async function term(fleet, verb, ...args) {
  const result = await fleet.bestir(["term", verb, "--json", ...args]);
  expect(result.code, `bestir term ${verb}: ${result.stderr}`).toBe(0);
  return JSON.parse(result.stdout);
}

export async function storeOf(fleet) {
  return new TerminalStore(await fleet.bus());
}

export function folderIn(fleet, name) {
  const path = join(fleet.cwd, name);
  fs.mkdirSync(path, { recursive: true });
  return path;
}

export function writeHomeFile(fleet, name, text) {
  const path = join(fleet.env.HOME, name);
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

export function git(fleet, cwd, ...args) {
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  execFileSync("git", [...author, ...args], { cwd, env: fleet.env, stdio: "pipe" });
}

/** Kills these members of the stack outright, and starts them again. */
export async function crash(fleet, ...names) {
  const { services } = await fleet.json(["status"]);
  const pids = new Set(names.map((name) => services.find((each) => each.name === name).pid));
  await Promise.all([...pids].map((pid) => fleet.kill(pid)));
  await fleet.up();
}

/**
 * Runs `sleep` in the terminal and keeps for it the files that Claude Code keeps, for tests that
 * need them to change faster, or in more terminals, than the real one could be made to.
 */
export async function standInAgent(shell) {
  await shell.type("sleep 86400");
  const { snapshot } = await shell.shows({ foreground: { name: "sleep" } });
  const [{ pid }, sessionId, startedAt] = [snapshot.foreground, randomUUID(), Date.now()];
  const folder = join(shell.fleet.env.HOME, ".claude");
  const transcript = join(folder, "projects", "work", `${sessionId}.jsonl`);
  const statusPath = join(folder, "sessions", `${pid}.json`);
  for (const path of [transcript, statusPath]) fs.mkdirSync(dirname(path), { recursive: true });
  const agent = {
    statusPath,
    append: (row) => fs.appendFileSync(transcript, `${JSON.stringify(row)}\n`),
    setStatus(status) {
      const fields = { pid, sessionId, startedAt, status, statusUpdatedAt: Date.now() };
      fs.writeFileSync(`${statusPath}.new`, JSON.stringify(fields));
      fs.renameSync(`${statusPath}.new`, statusPath);
    },
  };
  agent.append({ type: "user", message: { content: "Work." } });
  agent.setStatus("busy");
  await shell.shows({ agent: { sessionId } });
  return agent;
}
