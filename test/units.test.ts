import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { executable, Fleet, isRunning, ROOT } from "./support/fleet.ts";

const read = (path) => fs.readFileSync(join(ROOT, "infra", path), "utf8");

test("under the units' commands, the services and the bus restart while an agent runs", async () => {
  const fleet = new Fleet({ BESTIR_AUTOSTART: "false" });
  const refused = await fleet.bestir(["run", "--agent", "exec", "true"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("not answering") });

  const start = (unit, job) => {
    const [, command] = /^ExecStart=\/usr\/bin\/env (.*)$/m.exec(read(`systemd/${unit}.service`));
    expect(read(`launchd/bestir.${job}.plist`)).toContain(`\nexec ${command} >>`);
    const [name, ...args] = command.split(" ");
    return fleet.start(name, args);
  };
  const services = start("bestir", "services");
  const bus = start("bestir-bus", "bus");
  start("bestir-pty-host", "pty-host");
  const gate = fleet.gate("job");
  const job = { agent: "exec", key: "job", name: "job", prompt: gate.wait, cwd: fleet.cwd };
  await expect.poll(() => fleet.client.run(job)).toMatchObject({ name: "job" });
  const { pid } = await fleet.until("job", { status: "working" });

  services.kill("SIGTERM");
  await fleet.kill(await fleet.pidOf("nats"));
  // A manager starts again what has failed, and leaves what it has stopped.
  expect([(await services.ended).code, (await bus.ended).code]).toEqual([0, 1]);
  start("bestir", "services");
  start("bestir-bus", "bus");
  expect(isRunning(pid)).toBe(true);
  gate.open();
  await fleet.until("job", { status: "done" });
});

test("service install writes and starts the units, up and down go through them, and uninstall undoes it", async () => {
  const fleet = new Fleet({ BESTIR_RESTART: "true" });
  const config = join(fleet.env.HOME, ".config");
  const [calls, environment] = [join(fleet.folder, "calls"), join(config, "bestir/environment")];
  const program = (name, text) =>
    fs.writeFileSync(join(fleet.bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  // It starts each unit as systemd would, with only the variables of the file, and notes how it ends.
  program(
    "systemctl",
    `echo "$2" >> ${calls}; [ "$2" = start ] || exit 0; shift 2
for unit; do
  line=$(sed -n 's/^ExecStart=//p' ${config}/systemd/user/$unit)
  env -i sh -c "set -a; . ${environment}; until $line; do echo failed >> ${calls}; done; echo exit 0 >> ${calls}" >/dev/null 2>&1 &
done`,
  );
  program("loginctl", `echo "$1" >> ${calls}`);
  const refused = await fleet.bestir(["service", "install"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("from the PATH") });
  for (const name of ["bestir", "bestir-pty-host"]) {
    program(name, `exec ${process.execPath} ${executable(name)} "$@"`);
  }
  fs.mkdirSync(join(environment, ".."), { recursive: true });
  fs.writeFileSync(environment, "API_KEY=mine\n");
  const count = (line) =>
    fs
      .readFileSync(calls, "utf8")
      .split("\n")
      .filter((one) => one === line).length;

  const { files } = await fleet.json(["service", "install"]);
  expect(files.filter(fs.existsSync)).toHaveLength(3);
  await fleet.json(["down"]);
  await expect.poll(() => count("exit 0")).toBe(3);
  await fleet.run("exec", "job", 'echo "$API_KEY" > key; sleep 600');
  await expect.poll(() => fleet.read("key")).toBe("mine\n");
  expect([count("enable"), count("start")]).toEqual([1, 2]);

  // A manager restarts what dies, and tells nobody.
  const outages = async () => (await fleet.client.stack.status()).outages;
  const died = (part) => ({ part, kind: "died", endedAt: expect.any(Number) });
  expect([count("failed"), await outages()]).toEqual([0, []]);
  await fleet.kill(await fleet.pidOf("runner"));
  await expect.poll(outages).toMatchObject([died("services")]);
  await fleet.kill(await fleet.pidOf("nats"));
  await expect.poll(outages).toMatchObject([died("services"), died("nats")]);

  const busy = await fleet.bestir(["service", "uninstall"]);
  expect(busy).toMatchObject({ code: 1, stderr: expect.stringContaining("end the terminals") });
  await fleet.json(["down", "--all"]);
  await fleet.json(["service", "uninstall"]);
  expect(files.filter(fs.existsSync)).toEqual([]);
  expect(fs.readFileSync(environment, "utf8")).toBe("API_KEY=mine\n");
  expect([count("disable"), count("disable-linger")]).toEqual([1, count("enable-linger")]);
});
