import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "../support/fleet.ts";

const MIB = 1024 * 1024;

/** A small tmpfs in a mount namespace of its own, reached through the process that holds it. */
async function smallDisk() {
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-disk-"));
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const script = `mount -t tmpfs -o size=16m tmpfs ${folder} && echo mounted && exec cat`;
  const holder = spawn("unshare", ["--mount", ...asRoot, "sh", "-c", script]);
  onTestFinished(() => {
    holder.kill();
    fs.rmdirSync(folder);
  });
  const mounted = await Promise.race([
    once(holder.stdout, "data").then(() => true),
    once(holder, "close").then(
      () => false,
      () => false,
    ),
  ]);
  if (!mounted) throw new Error("This test needs root, or unprivileged user namespaces.");
  return `/proc/${holder.pid}/root${folder}`;
}

function fill(disk, name, leftBytes) {
  const { bavail, bsize } = fs.statfsSync(disk);
  fs.writeFileSync(join(disk, name), Buffer.alloc(bavail * bsize - leftBytes));
}

const isLinux = process.platform === "linux";
if (!isLinux) process.stderr.write("NOT TESTED: a full disk, which needs Linux.\n");

test.runIf(isLinux)("a full disk refuses new work, and loses none that had begun", async () => {
  const disk = await smallDisk();
  const fleet = new Fleet({ BESTIR_HOME: join(disk, "bestir") });
  await fleet.up();
  const { client, cwd } = fleet;
  const [first, second] = [fleet.gate("first"), fleet.gate("second")];
  const start = (name, prompt) => client.run({ agent: "exec", name, prompt, cwd });
  await start("early", `${first.wait}; echo early`);
  // Its words are too long for what is left of a file's last block.
  await start(
    "late",
    `${second.wait}; echo x >> runs; seq 1000 1030 | sed 's/$/ ${"y".repeat(99)}/'`,
  );
  for (const name of ["early", "late"]) await fleet.until(name, { status: "working" });

  fill(disk, "most", MIB);
  const refused = await fleet.bestir(["run", "--agent", "exec", "true"]);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^bestir: .*nearly full.*\n$/),
  });
  await expect(client.send("early", "true")).rejects.toThrow("nearly full");
  first.open();
  await fleet.until("early", { outcome: { kind: "done", text: "early" }, terminal: null });

  // Something else takes the reserve too. Logs then have no room either.
  for (const name of fs.readdirSync(fleet.home.logs)) fs.truncateSync(join(fleet.home.logs, name));
  const { services } = await fleet.json(["status"]);
  const { pid, terminal } = await client.show("late");
  fill(disk, "rest", 0);
  second.open();
  await expect.poll(() => fs.existsSync(`/proc/${pid}`)).toBe(false);
  const schedule = ["schedule", "add", "s", "--every", "1h", "--agent", "exec", "true"];
  expect(await fleet.bestir(schedule)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("full"),
  });
  expect((await fleet.json(["status"])).services).toEqual(services);

  for (const name of ["most", "rest"]) fs.rmSync(join(disk, name));
  const saved = () => fs.readFileSync(join(fleet.home.terminal(terminal), "terminal.json"), "utf8");
  // The exit reaches the disk once there is room, unless the log has had it first.
  await expect
    .poll(() => !fs.existsSync(fleet.home.terminal(terminal)) || saved().includes("1030"))
    .toBe(true);
  await fleet.up();
  await fleet.until("late", { outcome: { kind: "done", text: expect.stringContaining("1030") } });
  await fleet.until((await start("after", "true")).id, { status: "done" });
  await fleet.kill(await fleet.pidOf("nats"));
  await fleet.up();
  const statuses = (await client.list()).map(({ name, status }) => `${name} ${status}`);
  expect(statuses).toEqual(["early done", "late done", "after done"]);
  expect([fs.readFileSync(join(cwd, "runs"), "utf8"), await client.setAside()]).toEqual([
    "x\n",
    [],
  ]);
});
