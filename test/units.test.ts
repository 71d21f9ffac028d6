import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet, isRunning, ROOT } from "./support/fleet.ts";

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
