import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { commitOf } from "../infra/commit.mjs";
import { Fleet, ROOT } from "./support/fleet.ts";

async function doctor(fleet) {
  const { code, stdout } = await fleet.bestir(["doctor", "--json"]);
  const { findings } = JSON.parse(stdout);
  for (const { level, fix } of findings) expect(fix === null).toBe(level === "ok");
  const about = (name) => findings.find(({ check }) => check === name);
  return { code, about };
}

function installAgent(fleet, script) {
  fs.rmSync(join(fleet.bin, "claude"));
  fs.writeFileSync(join(fleet.bin, "claude"), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
}

test("doctor starts nothing, and what it cannot check is unknown", async () => {
  const fleet = new Fleet();
  installAgent(fleet, "exit 3");
  const { code, about } = await doctor(fleet);
  expect(code).toBe(1);
  expect(about("services")).toMatchObject({ level: "fail", fix: "Run `bestir up --detach`." });
  for (const check of ["server", "durability", "stores", "claude"]) {
    expect(about(check).level, check).toBe("unknown");
  }
  expect(fs.existsSync(fleet.home.root)).toBe(false);
});

test("doctor says what to do where a container refuses Codex's sandbox", async () => {
  const fleet = new Fleet();
  const refusal = "bwrap: No permissions to create a new namespace, likely because of the kernel";
  const script = `#!/bin/sh\n[ "$1" = --version ] && exec echo 0.177.3\necho '${refusal}' >&2; exit 1\n`;
  fs.writeFileSync(join(fleet.bin, "codex"), script, { mode: 0o700 });
  const { about } = await doctor(fleet);
  expect(about("codex sandbox")).toMatchObject({
    level: "warn",
    fix: expect.stringContaining("seccomp=unconfined"),
  });
});

test("a service that lives and answers but does not advance is found, until it goes on", async () => {
  const fleet = new Fleet({ BESTIR_STUCK_AFTER: "1s" });
  const { client, home } = fleet;
  await fleet.up();
  const status = () => client.stack.status();
  const healthy = await doctor(fleet);
  expect(healthy.code).toBe(0);
  for (const check of [
    "services",
    "producer",
    "fold",
    "wake-router",
    "runner",
    "stores",
    "claude",
  ]) {
    expect(healthy.about(check).level, check).toBe("ok");
  }

  // The runner's work hangs on a read that never returns, as on a dead network mount.
  await client.halt("pause");
  const { id } = await client.run({ agent: "exec", prompt: "true", cwd: fleet.cwd });
  const pipe = join(home.session(id), "environment.json");
  fs.mkdirSync(home.session(id), { recursive: true });
  execFileSync("mkfifo", [pipe]);
  await client.halt("off");
  await expect.poll(async () => (await status()).stuck).toEqual(["runner"]);
  const bus = await fleet.bus();
  expect(await bus.answers("runner")).toBe(true);

  // The fold's consumer stays, and is given nothing more.
  const { consumers, streams } = await jetstreamManager(bus.nats);
  const [{ name }] = await consumers.list("TERMINAL_EVENTS").next();
  await consumers.update("TERMINAL_EVENTS", name, { filter_subject: "terminal.nobody.>" });
  await bus.nats.request("terminal.some.where", "{}");
  await streams.update("WAKES", { max_age: 3600e9 });
  installAgent(fleet, "echo 0.0.1");
  const sick = await doctor(fleet);
  expect(sick.code).toBe(1);
  expect(sick.about("runner").detail).toMatch(`work on ${id} has hung`);
  expect(sick.about("fold").detail).toMatch(/^Stuck. TERMINAL_EVENTS: stopped at message 0 of 1/);
  expect(sick.about("stores")).toMatchObject({
    level: "fail",
    detail: "WAKES drops messages by age.",
  });
  expect(sick.about("claude").detail).toMatch("0.0.1 has not been tested");

  const writer = fs.openSync(pipe, "w");
  fs.rmSync(pipe);
  fs.closeSync(writer);
  await consumers.delete("TERMINAL_EVENTS", name);
  await fleet.until(id, { status: "done" });
  await expect.poll(status).toMatchObject({ stuck: [], missing: [] });

  // pty-host outlives an upgrade.
  const before = await fleet.json(["status"]);
  expect(before).toMatchObject({ commit: before.services.at(-1).commit, mismatched: [] });
  expect(before.commit?.slice(0, 10) ?? "").toBe(commitOf(ROOT, process.env).slice(0, 10));
  const note = join(home.run, `${before.services.find((s) => s.name === "pty-host").pid}.json`);
  const build = before.commit === null ? { version: "0.0.1" } : { commit: "0123456789" };
  fs.writeFileSync(note, JSON.stringify({ ...JSON.parse(fs.readFileSync(note)), ...build }));
  expect((await fleet.bestir(["status"])).stdout).toMatch(/another build .*: pty-host\./);
});

test("a build names its own commit, and never that of a repository around it", () => {
  const { cwd, env } = new Fleet();
  const git = (...args) => execFileSync("git", args, { cwd, env, encoding: "utf8" }).trim();
  fs.mkdirSync(join(cwd, "unpacked"));
  fs.writeFileSync(join(cwd, "file"), "one");
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "one");
  const commit = git("rev-parse", "--short=10", "HEAD");
  expect(commitOf(cwd, env)).toBe(commit);
  fs.writeFileSync(join(cwd, "file"), "two");
  expect(commitOf(cwd, env)).toBe(`${commit}-dirty`);
  expect(commitOf(cwd, { PATH: "/nowhere" })).toBe("");
  expect(commitOf(join(cwd, "unpacked"), env)).toBe("");
  expect(commitOf(join(cwd, "unpacked"), { BESTIR_COMMIT: "abc" })).toBe("abc");
});
