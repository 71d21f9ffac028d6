import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Bus, busAddress } from "@bestir/bus";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { Fleet, isRunning } from "./support/fleet.ts";

const SERVICES = ["producer", "fold", "wake-router", "runner", "gateway"];
const STACK = ["nats", "pty-host", ...SERVICES];

test("three ups at once start one stack of three processes, and a later one changes nothing", async () => {
  const fleet = new Fleet();
  const results = await Promise.all([fleet.up(), fleet.up(), fleet.up()]);
  expect(results.flatMap(({ started }) => started)).toEqual(STACK);
  const { services } = await fleet.json(["status"]);
  expect(services).toMatchObject(
    STACK.map((name) => ({ name, pid: expect.any(Number), version: expect.any(String) })),
  );
  expect(new Set(services.map(({ pid }) => pid)).size).toBe(3);

  expect(await fleet.bestir(["up"])).toMatchObject({
    code: 0,
    stdout: "Bestir is already running.\n",
  });
  await fleet.json(["down"]);
  expect(services.filter(({ pid }) => isRunning(pid))).toEqual([]);
});

test("the embedded server is on loopback, behind a private credential, and syncs each write", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const address = await busAddress(fleet.home, fleet.env);
  await expect(Bus.connect({ ...address, credentials: null }, "test")).rejects.toThrow(
    /Authorization/,
  );
  const config = join(fleet.home.nats, "server.conf");
  for (const path of [fleet.home.busAccess, config])
    expect(fs.statSync(path).mode & 0o777).toBe(0o600);
  expect(fs.readFileSync(config, "utf8")).toContain("sync_interval: always");
  expect((await fleet.bus()).nats.info.host).toBe("127.0.0.1");
  expect(fs.readFileSync(join(fleet.home.logs, "nats.log"), "utf8")).not.toContain(
    address.credentials.token,
  );
});

test("the host's environment reaches an agent, and never the bus or a log", async () => {
  const fleet = new Fleet({ API_KEY: "a-secret-value", CLAUDECODE: "1" });
  const id = await fleet.run(
    "exec",
    "job",
    'echo "$(printf %s $API_KEY | tr -d a-z) [$CLAUDECODE] $BESTIR_SESSION"',
  );
  await fleet.until(id, { outcome: { text: `-- [] ${id}` }, pid: null });
  await fleet.json(["down"]);
  const holders = fs
    .readdirSync(fleet.home.root, { recursive: true })
    .filter((name) => fs.statSync(join(fleet.home.root, name)).isFile())
    .filter((name) => fs.readFileSync(join(fleet.home.root, name)).includes("a-secret-value"));
  expect(holders).toEqual([`sessions/${id}/environment.json`]);
  expect(fs.statSync(join(fleet.home.root, holders[0])).mode & 0o777).toBe(0o600);
});

test("down leaves agents running, also in the foreground, and down --all ends them", async () => {
  const fleet = new Fleet();
  const foreground = fleet.start("bestir", ["up"]);
  await expect.poll(() => foreground.output.stdout).toContain("Bestir is up");
  await fleet.run("exec", "job", "echo still here; sleep 600");
  const { pid } = await fleet.until("job", { status: "working" });

  foreground.kill("SIGINT");
  expect((await foreground.ended).code).toBe(0);
  expect((await fleet.json(["status"])).services).toMatchObject([{ name: "pty-host" }]);
  expect((await fleet.bestir(["screen", "job"])).stdout).toBe("still here\n");
  await fleet.up();
  await fleet.until("job", { status: "working", pid });
  await fleet.json(["down", "--all"]);
  expect(isRunning(pid)).toBe(false);
});

test("each service has its own executable, with --help and a clean stop", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.kill(await fleet.pidOf("pty-host"));
  const children = [];
  for (const name of ["pty-host", ...SERVICES]) {
    const help = await fleet.start(`bestir-${name}`, ["--help"]).ended;
    expect(help).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`Usage: bestir-${name}`),
    });
    children.push(await fleet.service(name));
  }
  expect((await fleet.up()).started).toEqual([]);
  const second = await fleet.start("bestir-pty-host").ended;
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("already serves") });
  await fleet.until(await fleet.run("scripted", "job", "Hello."), { status: "done" });

  for (const child of children.reverse()) {
    child.kill("SIGTERM");
    const { code, stderr } = await child.ended;
    expect(code).toBe(0);
    expect(JSON.parse(stderr.trim().split("\n").at(-1))).toMatchObject({ msg: "stopped" });
  }
});

test("folder and agent travel by frame to the terminals bucket, again after a bus restart", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "wait");
  const { host, terminal, agentSessionId } = await fleet.until("boss", { status: "idle" });
  const stored = async () => {
    const manager = await jetstreamManager((await fleet.bus()).nats);
    const last_by_subj = `$KV.terminals.${host}.${terminal}`;
    return (await manager.streams.getMessage("KV_terminals", { last_by_subj }))?.json();
  };
  const agent = { kind: "scripted", sessionId: agentSessionId, state: "waiting" };
  expect(await stored()).toMatchObject({ snapshot: { cwd: fleet.cwd, agent } });

  // Something else takes the server's port while it is down.
  const { port } = JSON.parse(fs.readFileSync(fleet.home.busAccess, "utf8"));
  await fleet.kill(await fleet.pidOf("nats"));
  const squatter = createServer((socket) => socket.destroy());
  await once(squatter.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => squatter.close());
  await fleet.up();
  await expect.poll(stored).toMatchObject({ snapshot: { cwd: fleet.cwd, agent } });
});

test("a session on a silent host is unknown, not idle and not dead", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "wait");
  const { pid } = await fleet.until("boss", { status: "idle" });
  await fleet.kill(await fleet.pidOf("runner"));
  await Promise.all(["fold", "wake-router"].map((name) => fleet.service(name)));
  expect(await fleet.json(["show", "boss"])).toMatchObject({ status: "unknown", pid });
});

test("after pty-host dies, a command fails once and a supervisor is resumed to hear of it", async () => {
  const fleet = new Fleet();
  await fleet.run(
    "scripted",
    "boss",
    "dispatch job exec\n  trap '' HUP; echo x >> runs; sleep 600\nwait",
  );
  await fleet.until("boss", { status: "waiting" });
  await expect.poll(() => fs.existsSync(join(fleet.cwd, "runs"))).toBe(true);
  const { pid } = await fleet.until("job", { status: "working" });
  await fleet.kill(await fleet.pidOf("pty-host"));
  await fleet.up();

  await fleet.untilWakes("boss", [{ kind: "failed", state: "answered", via: "cold" }]);
  expect(isRunning(pid)).toBe(false);
  expect(fs.readFileSync(join(fleet.cwd, "runs"), "utf8")).toBe("x\n");
});

test("BESTIR_NATS_URL uses an outside server, and starts none", async () => {
  const fleet = new Fleet();
  const flags = ["--jetstream", "--store_dir", fleet.folder, "--addr", "127.0.0.1", "--port", "-1"];
  const server = spawn(fleet.env.NATS_SERVER_BIN, [...flags, "--user", "me", "--pass", "p@ss"]);
  onTestFinished(() => server.kill());
  let log = "";
  server.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await expect.poll(() => log).toContain("Server is ready");
  const [, address] = /connections on (\S+)/.exec(log);

  const wrong = await fleet.bestir(["up", "-d"], { env: { BESTIR_NATS_URL: `me:no@${address}` } });
  expect(wrong).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("refused the credential"),
  });
  fleet.env.BESTIR_NATS_URL = `nats://me:p%40ss@${address}`;
  await fleet.until(await fleet.run("scripted", "job", "Hello."), { status: "done" });
  expect((await fleet.json(["status"])).services[0]).toMatchObject({ name: "nats", pid: null });
  expect(fs.existsSync(fleet.home.nats)).toBe(false);
});

test("the demo counts its wakes, cleans up, and leaves the user's fleet alone", async () => {
  const fleet = new Fleet();
  const mine = await fleet.run("exec", "mine", "sleep 600");
  // A probe's detail has its place in a store, which moves by itself.
  const withoutDetails = (key, value) => (key === "detail" ? undefined : value);
  const status = async () =>
    JSON.parse(JSON.stringify(await fleet.json(["status"]), withoutDetails));
  const before = [await fleet.until(mine, { status: "working" }), await status()];
  const TMPDIR = join(fleet.folder, "a temp folder");
  fs.mkdirSync(TMPDIR);

  const { code, stdout, stderr } = await fleet.bestir(["demo"], {
    env: { TMPDIR, BESTIR_SESSION: mine },
  });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(
    /5 wakes seen .* for 5 results \(4 warm, 1 cold\): 0 lost, 0 duplicated\.\n$/,
  );
  expect(stdout).toMatch(/kill -9 \d+ \(backend\)[\s\S]+kill -9 \d+ \(nats-server\)/);
  expect(stdout).toMatch(/<{7}[\s\S]+ add-cheer\n\w+ add-name\n[\s\S]+on main: Hello, world!/);
  expect(fs.readdirSync(TMPDIR)).toEqual([]);
  expect([await fleet.client.show(mine), await status()]).toEqual(before);
  expect(await fleet.client.list()).toHaveLength(1);
});

test("status says so when the runner is stuck although its process lives", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await fleet.kill(await fleet.pidOf("runner"));
  const children = await Promise.all(SERVICES.map((name) => fleet.service(name)));
  const runner = children[SERVICES.indexOf("runner")];
  expect(await fleet.json(["status"])).toMatchObject({ missing: [], stuck: [] });
  runner.kill("SIGSTOP");
  expect(await fleet.json(["status"])).toMatchObject({ missing: [], stuck: ["runner"] });
});

test("an agent that restarts the stack does not pass on what it has exported", async () => {
  const fleet = new Fleet();
  await fleet.run("exec", "first", "bestir down; export PRIVATE=1; bestir up --detach; touch back");
  await expect.poll(() => fs.existsSync(join(fleet.cwd, "back"))).toBe(true);
  await fleet.run("exec", "second", 'echo "[$PRIVATE]"');
  await fleet.until("second", { outcome: { text: "[]" } });
});
