import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { describe, expect, test } from "vitest";
import { Fleet, isRunning, readLines, removeWhileInUse } from "./support/fleet.ts";

/** A fleet that restarts, as any does by default, and appends its alerts to a file. */
function healingFleet(env = {}) {
  const fleet = new Fleet({ BESTIR_RESTART: "", BESTIR_HUNG_AFTER: "2s", ...env });
  const file = join(fleet.folder, "alerts.jsonl");
  fs.writeFileSync(file, "");
  Object.assign(fleet.env, { BESTIR_ALERT_COMMAND: `cat >> ${file}`, BESTIR_ALERT_ON: "outage" });
  const status = () => fleet.client.stack.status();
  const pidOf = async (name) => (await status()).services.find((one) => one.name === name)?.pid;
  const ended = async () => (await status()).outages.filter(({ endedAt }) => endedAt !== null);
  const untilOutages = (...shapes) => expect.poll(ended).toMatchObject(shapes);
  const watchdog = async () => {
    await expect.poll(async () => (await status()).watchdog).not.toBeNull();
    return (await status()).watchdog;
  };
  return { fleet, status, pidOf, untilOutages, watchdog, alerts: () => readLines(file) };
}

/** Loaded into the stack's processes, it blocks their event loop once they are sent SIGUSR2. */
function hangOnSignal(fleet) {
  const script = join(fleet.folder, "hang.cjs");
  fs.writeFileSync(
    script,
    'process.on("SIGUSR2", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));',
  );
  fleet.env.NODE_OPTIONS = `--require ${script}`;
}

const died = (part) => ({ part, kind: "died", gaveUp: null });

test("each process that is killed comes back with the stack's environment, and is alerted", async () => {
  const { fleet, status, pidOf, untilOutages, watchdog, alerts } = healingFleet();
  await fleet.up({ "odd.name": "kept" });
  const gate = fleet.gate("job");
  await fleet.run("exec", "job", gate.wait);
  const { pid } = await fleet.until("job", { status: "working" });

  const first = await watchdog();
  await fleet.kill(first);
  await expect.poll(watchdog).not.toBe(first);
  await fleet.kill(await pidOf("runner"));
  await untilOutages(died("services"));
  await fleet.kill(await pidOf("nats"));
  await untilOutages(died("services"), died("nats"));
  await fleet.until("job", { status: "working", pid });
  gate.open();
  await fleet.until("job", { status: "done" });
  await fleet.kill(await pidOf("pty-host"));
  await untilOutages(died("services"), died("nats"), died("pty-host"));

  const variables = fs.readFileSync(`/proc/${await pidOf("pty-host")}/environ`, "utf8");
  expect(variables.split("\0")).toContain("odd.name=kept");
  await expect
    .poll(() =>
      alerts()
        .map(({ text }) => text.split(".")[0])
        .sort(),
    )
    .toEqual(["nats died", "pty-host died", "services died"]);
  expect((await fleet.bestir(["status"])).stdout).toMatch(/Outage at .*: nats died\. It was back/);

  const pids = [await watchdog(), ...(await status()).services.map((one) => one.pid)];
  await fleet.json(["down"]);
  expect(pids.filter(isRunning)).toEqual([]);
  expect(await status()).toMatchObject({ services: [], watchdog: null });
});

test("a foreground stack comes back after kill -9, and stays down after Ctrl-C", async () => {
  const { fleet, status, untilOutages, watchdog } = healingFleet();
  const inForeground = async () => {
    const child = fleet.start("bestir", ["up"]);
    await expect.poll(() => child.output.stdout).toContain("Bestir is up");
    return [child, await watchdog()];
  };
  const [first, firstWatchdog] = await inForeground();
  first.kill("SIGINT");
  await first.ended;
  expect(isRunning(firstWatchdog)).toBe(false);
  expect(await status()).toMatchObject({ services: [], outages: [] });

  const [second, secondWatchdog] = await inForeground();
  second.kill("SIGKILL");
  await untilOutages(died("services"));
  await expect.poll(() => isRunning(secondWatchdog)).toBe(false);
  expect(await status()).toMatchObject({ missing: [], stuck: [] });
});

test("a stopped process is continued, and services that hang are replaced", async () => {
  const { fleet, pidOf, untilOutages, watchdog } = healingFleet();
  hangOnSignal(fleet);
  await fleet.up();
  const [ptyHost, services] = [await pidOf("pty-host"), await pidOf("runner")];
  const shell = await watchdog();
  process.kill(shell, "SIGSTOP");
  process.kill(ptyHost, "SIGSTOP");
  await untilOutages({ part: "pty-host", kind: "hung", restarts: 0 });
  expect(await pidOf("pty-host")).toBe(ptyHost);
  await expect.poll(() => fs.readFileSync(`/proc/${shell}/status`, "utf8")).toMatch(/State:\s+S/);

  process.kill(services, "SIGUSR2");
  await untilOutages({ part: "pty-host" }, { part: "services", kind: "hung", restarts: 1 });
  expect(isRunning(services)).toBe(false);
});

test("services that stop taking a stream's messages are replaced", async () => {
  const { fleet, untilOutages } = healingFleet();
  await fleet.up();
  const bus = await fleet.bus();
  const { consumers } = await jetstreamManager(bus.nats);
  const [{ name }] = await consumers.list("TERMINAL_EVENTS").next();
  await consumers.update("TERMINAL_EVENTS", name, { filter_subject: "terminal.nobody.>" });
  await bus.nats.request("terminal.some.where", "{}");
  await untilOutages({ kind: "stuck", restarts: 1, detail: expect.stringMatching(/^fold, TERM/) });
});

test("a stack that is stopped as a whole is not taken for a hang", async () => {
  const { fleet, status, watchdog } = healingFleet();
  const { services } = await fleet.up();
  await watchdog();
  for (const { pid } of services) process.kill(pid, "SIGSTOP");
  try {
    await expect.poll(() => fleet.logs()).toContain("The whole stack is suspended");
  } finally {
    for (const { pid } of services) process.kill(pid, "SIGCONT");
  }
  await fleet.until(await fleet.run("exec", "job", "true"), { status: "done" });
  expect(await status()).toMatchObject({ services, outages: [] });
});

test("a start that is refused ends with its cause, and up resumes restarts", async () => {
  const { fleet, status, pidOf, untilOutages, watchdog, alerts } = healingFleet();
  await fleet.up();
  const [shell, services] = [await watchdog(), await pidOf("runner")];
  fs.writeFileSync(fleet.home.settings, 'lease = "soon"');
  await fleet.kill(services);
  await expect.poll(alerts).toMatchObject([{ text: expect.stringMatching(/given up\. lease in/) }]);
  await expect.poll(() => isRunning(shell)).toBe(false);
  expect((await status()).outages).toMatchObject([{ restarts: 1, endedAt: null }]);
  expect((await fleet.bestir(["doctor"])).stdout).toMatch(
    /fail +restarts +services died.*lease in/,
  );

  fs.rmSync(fleet.home.settings);
  await fleet.up();
  await fleet.kill(await pidOf("nats"));
  await untilOutages({ part: "services" }, died("nats"));
});

test("a server that crashes at each start is given up as a crash loop", async () => {
  const { fleet, pidOf, status } = healingFleet();
  const [server, broken] = [join(fleet.bin, "nats-server"), join(fleet.folder, "broken")];
  const script = `#!/bin/sh\n[ -e ${broken} ] && [ "$1" = --config ] && exit 2\nexec ${fleet.env.NATS_SERVER_BIN} "$@"`;
  fs.writeFileSync(server, script, { mode: 0o755 });
  await fleet.up({ NATS_SERVER_BIN: server });
  // It has been through most of a loop already, which spares the test the first waits.
  const earlier = { id: "a", ...died("nats"), detail: "", restarts: 8, at: 0, endedAt: Date.now() };
  fs.writeFileSync(
    join(fleet.home.root, "outages.json"),
    JSON.stringify({ v: 1, outages: [earlier] }),
  );
  fs.writeFileSync(broken, "");
  await fleet.kill(await pidOf("nats"));
  await expect
    .poll(async () => (await status()).outages[1])
    .toMatchObject({ restarts: 2, gaveUp: expect.stringContaining("Crash loop") });
  expect((await fleet.bestir(["status"])).stdout).toMatch(
    /nats died \(nats stopped with.*Crash loop/,
  );
});

test("nothing is restarted in a home that has been deleted", async () => {
  const { fleet, status, watchdog } = healingFleet();
  await fleet.up();
  const shell = await watchdog();
  const pids = new Set((await status()).services.map(({ pid }) => pid));
  try {
    await removeWhileInUse(fleet.home.root);
    await expect.poll(() => isRunning(shell)).toBe(false);
  } finally {
    for (const pid of pids) await fleet.kill(pid);
  }
  expect(fs.existsSync(fleet.home.logs)).toBe(false);
});

test("status and doctor blame pty-host when it hangs, and not those that wait for it", async () => {
  const fleet = new Fleet();
  const { services } = await fleet.up();
  process.kill(services[1].pid, "SIGSTOP");
  const [status, doctor] = await Promise.all([fleet.json(["status"]), fleet.bestir(["doctor"])]);
  process.kill(services[1].pid, "SIGCONT");
  expect(status.stuck).toEqual(["pty-host"]);
  expect(doctor.stdout.match(/^fail .*/gm)).toEqual([expect.stringMatching(/pty-host +Alive but/)]);
});

test("stray and empty files do not stop up, which keeps the token out of a log", async () => {
  const fleet = new Fleet();
  const id = await fleet.run("exec", "job", "true");
  await fleet.until(id, { status: "done" });
  await fleet.json(["down", "--all"]);
  const { root } = fleet.home;
  for (const name of ["terminals/old", "spool", "alerts", "worktrees", "bus"]) {
    fs.mkdirSync(join(root, name), { recursive: true });
  }
  const folders = ["", ...fs.readdirSync(root, { recursive: true })].map((name) =>
    join(root, name),
  );
  for (const folder of folders.filter((path) => fs.statSync(path).isDirectory())) {
    fs.writeFileSync(join(folder, ".DS_Store"), "\0\0\0\u0001Bud1");
    for (const name of ["123.json", "notes"]) fs.writeFileSync(join(folder, name), "");
  }
  fs.writeFileSync(join(root, "run/124.json"), "{");
  for (const name of ["terminals/old/terminal", "sleeps-runner", "gateway", "outages", "bus"]) {
    fs.writeFileSync(join(root, `${name}.json`), "");
  }

  const outputs = [await fleet.bestir(["up", "--detach"]), await fleet.bestir(["up"])];
  expect(outputs).toMatchObject([
    { code: 0, stderr: expect.not.stringContaining("Warning") },
    { code: 0 },
  ]);
  const token = new URL((await fleet.up()).dashboard).hash.slice(-32);
  expect(token).toHaveLength(32);
  expect(JSON.stringify(outputs)).not.toContain(token);
  await fleet.until(id, { status: "done" });
  await fleet.until(await fleet.run("exec", "next", "true"), { status: "done" });
});

describe("one server on a store", () => {
  const servers = (fleet) =>
    execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => line.includes(`--config ${fleet.home.nats}`));

  test("a bestir in another PID namespace sees the live stack, and leaves it alone", async () => {
    const fleet = new Fleet();
    const { services } = await fleet.up();
    const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
    for (const network of [[], ["--net"]]) {
      fleet.launcher = ["unshare", ...asRoot, "--pid", "--fork", "--mount-proc", ...network];
      const [up, status, down] = await Promise.all([
        fleet.up(),
        fleet.json(["status"]),
        fleet.bestir(["down", "--all"]),
      ]);
      if (network.length === 0)
        await fleet.until(await fleet.run("exec", "job", "true"), { status: "done" });
      fleet.launcher = [];
      expect(up).toMatchObject({ started: [], services });
      expect(status).toMatchObject({ missing: [], stuck: [], otherNamespace: true });
      expect(down).toMatchObject({ code: 1, stderr: expect.stringContaining("PID namespace") });
    }
    expect((await fleet.json(["status"])).services).toEqual(services);
    expect(servers(fleet)).toHaveLength(1);
  });

  test("a server that nothing records any more still keeps a second one out", async () => {
    const fleet = new Fleet();
    const { pid } = (await fleet.up()).services[0];
    for (const path of [join(fleet.home.run, `${pid}.json`), fleet.home.busAccess]) fs.rmSync(path);
    const second = await fleet.bestir(["up", "--detach"]);
    const running = servers(fleet);
    await fleet.kill(pid);
    expect(second).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Another nats-server"),
    });
    expect(running).toHaveLength(1);
  });
});
