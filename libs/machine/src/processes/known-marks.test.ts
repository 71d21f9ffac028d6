import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { newId } from "../new-id.ts";
import { noteVariables, thoseThatMayHave } from "./known-marks.ts";
import { endProcessTree } from "./process-tree.ts";

// The real files are read. This only counts which.
vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  return { ...real, readFile: vi.fn(real.readFile) };
});

async function sleeper(env) {
  const child = spawn("sleep", ["600"], { env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => void child.kill());
  await once(child, "spawn");
  return child;
}

test("a process is soon read only in a search for a mark that it has", async () => {
  const mark = newId();
  const [stranger, own] = [await sleeper({}), await sleeper({ BESTIR_CHECK: mark })];
  const isRead = async ({ pid }) => {
    readFile.mockClear();
    await endProcessTree("BESTIR_CHECK=nobody", null, true);
    return readFile.mock.calls.some(([path]) => path === `/proc/${pid}/environ`);
  };
  expect(await isRead(stranger)).toBe(process.platform === "linux");
  await expect.poll(() => isRead(stranger), { timeout: 20_000 }).toBe(false);
  await expect.poll(() => isRead(own), { timeout: 20_000 }).toBe(false);

  const later = await sleeper({ BESTIR_CHECK: mark });
  const exits = [own, later].map((child) => once(child, "exit"));
  await endProcessTree(`BESTIR_CHECK=${mark}`, null, true);
  expect(await Promise.all(exits)).toEqual(Array(2).fill([null, "SIGKILL"]));
  expect(stranger.signalCode).toBeNull();
});

test("a read that finds nothing in the middle of an exec does not hide a marked process", async () => {
  const [pids, marks] = [[process.pid], ["BESTIR_CHECK=one"]];
  await thoseThatMayHave(pids, marks);
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  noteVariables(process.pid, marks);
  clock.mockReturnValue(60_000);
  noteVariables(process.pid, []);
  expect(await thoseThatMayHave(pids, marks)).toEqual(pids);
});
