import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Foreground } from "@bestir/protocol";
import { spawn } from "node-pty";
import { describe, expect, onTestFinished, test } from "vitest";
import { createForegroundSensor } from "./foreground.ts";
import { type ProcessTable, procTable, psTable } from "./process-table.ts";
import { scratchFolder, scriptedProgram } from "./sensors.testlib.ts";

const NEVER_MS = 2_000_000_000;
const TABLES = { ps: psTable, ...(process.platform === "linux" && { "/proc": procTable }) };

function follow(rootPid: number, table: ProcessTable, pollMs = 20) {
  const sensor = createForegroundSensor({ table, pollMs });
  const heard: (Foreground | null)[] = [];
  const watch = sensor.watch(rootPid, (foreground) => heard.push(foreground));
  onTestFinished(watch.stop);
  return { sensor, watch, heard, latest: () => heard.at(-1) };
}

describe.each(Object.entries(TABLES))("through %s", (_name, makeTable) => {
  async function idleShell() {
    const home = scratchFolder();
    const env = { PATH: process.env.PATH, HOME: home, HISTFILE: "/dev/null" };
    const pty = spawn("bash", ["--norc", "-i"], { cwd: home, env });
    onTestFinished(() => pty.kill());
    const following = follow(pty.pid, makeTable());
    await expect.poll(following.latest).toEqual({ pid: pty.pid, name: "bash" });
    return { pty, home, ...following };
  }

  test("the foreground goes from the shell to a program and back", async () => {
    const { pty, latest } = await idleShell();
    pty.write("cat\r");
    await expect.poll(latest).toMatchObject({ name: "cat" });
    expect(latest()?.pid).not.toBe(pty.pid);
    pty.write("\x03");
    await expect.poll(latest).toEqual({ pid: pty.pid, name: "bash" });
  });

  test("a pipeline whose first program has ended is named after the next", async () => {
    const { pty, latest } = await idleShell();
    pty.write("true | sleep 600\r");
    await expect.poll(latest).toMatchObject({ name: "sleep" });
  });

  test("the members are the whole foreground job and no background one", async () => {
    const { pty, sensor } = await idleShell();
    pty.write("tail -f /dev/null & sleep 600 | cat\r");
    const names = async () => (await sensor.members(pty.pid))?.map(({ name }) => name).sort();
    await expect.poll(names).toEqual(["cat", "sleep"]);
  });

  test("a name with spaces and brackets is read whole", async () => {
    const { pty, home, latest } = await idleShell();
    const bash = execFileSync("sh", ["-c", "command -v bash"], { encoding: "utf8" }).trim();
    symlinkSync(bash, join(home, "a) S 1 (b"));
    pty.write("'./a) S 1 (b' -c read\r");
    await expect.poll(latest).toMatchObject({ name: "a) S 1 (b" });
  });

  test("a terminal whose root has ended is unknown", async () => {
    const { pty, latest, sensor } = await idleShell();
    pty.write("exit\r");
    await expect.poll(latest).toBeNull();
    expect(await sensor.members(pty.pid)).toBeNull();
  });
});

test("the paths and dashes that macOS prints are taken off", async () => {
  const rows = ["  10 10 20 Ss   -zsh", "  20 20 20 S+   /Apps/My Tools/vim", "30 30 30 Ss+ -zsh"];
  const table = psTable(scriptedProgram("ps", `echo '${rows.join("\n")}'`).env);
  await expect.poll(follow(10, table).latest).toEqual({ pid: 20, name: "vim" });
  await expect.poll(follow(30, table).latest).toEqual({ pid: 30, name: "zsh" });
});

test.each(["exit 1", "echo nonsense"])("a ps that does `%s` is unknown", async (script) => {
  const { heard } = follow(10, psTable(scriptedProgram("ps", script).env));
  await expect.poll(() => heard).toEqual([null]);
});

test("a flood of pokes still leads to a look, long before the next poll", async () => {
  const ps = scriptedProgram("ps", "echo '10 10 10 S sh'");
  const { watch, heard, latest } = follow(10, psTable(ps.env), NEVER_MS);
  await expect.poll(() => ps.calls().length).toBe(5);
  expect(heard).toHaveLength(1);
  ps.rewrite("echo '10 10 10 S vim'");
  const flood = setInterval(watch.poke, 1);
  onTestFinished(() => clearInterval(flood));
  await expect.poll(latest).toEqual({ pid: 10, name: "vim" });
});
