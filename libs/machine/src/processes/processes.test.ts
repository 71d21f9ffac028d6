import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { endProcesses, identify, isAlive, rowsFromPs } from "./processes.ts";

async function sleeper() {
  const child = spawn("sh", ["-c", "trap '' TERM; echo; exec sleep 600"]);
  onTestFinished(() => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return identify(child.pid);
}

test("a process that ignores SIGTERM is killed after its grace", async () => {
  const target = await sleeper();
  await endProcesses([target], 50);
  expect(await isAlive(target)).toBe(false);
});

test("a pid that now belongs to another process is left alone", async () => {
  const target = await sleeper();
  await endProcesses([{ ...target, born: "long ago" }], 0);
  expect(await isAlive(target)).toBe(true);
});

test("ps gives a process's parent, and a birth that does not change", async () => {
  const { pid } = await sleeper();
  const row = async () => (await rowsFromPs()).find((candidate) => candidate.pid === pid);
  const first = await row();
  expect(first).toEqual({
    pid,
    parent: process.pid,
    born: expect.stringMatching(/\d\d:\d\d:\d\d/),
  });
  expect(await row()).toEqual(first);
});
