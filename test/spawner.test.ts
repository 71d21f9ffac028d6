import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runProgram, Spawner } from "@bestir/machine";
import { expect, onTestFinished, test, vi } from "vitest";
import { isRunning } from "./support/fleet.ts";

const OPTIONS = { env: { PATH: process.env.PATH }, timeoutMs: 60_000 };

async function parentOfNext(spawner) {
  return Number((await spawner.run("sh", ["-c", "echo $PPID"], OPTIONS)).stdout);
}

/** A spawner that has been kept busy until its own process starts the programs. */
async function busy(spawner = new Spawner()) {
  let pid = process.pid;
  while (pid === process.pid) pid = await parentOfNext(spawner);
  onTestFinished(() => void (isRunning(pid) && process.kill(pid, "SIGKILL")));
  return { spawner, pid };
}

/** Starts a program that lasts, and waits until it runs. */
async function sleeper(spawner, options) {
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-spawner-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const script = "echo $$ > draft; mv draft pid; exec sleep 600";
  const result = spawner.run("sh", ["-c", script], { ...OPTIONS, cwd: folder, ...options });
  await expect.poll(() => fs.existsSync(join(folder, "pid"))).toBe(true);
  const pid = Number(fs.readFileSync(join(folder, "pid"), "utf8"));
  onTestFinished(() => void (isRunning(pid) && process.kill(pid, "SIGKILL")));
  return { result, pid };
}

test("a program gives the same result from the spawner as from its caller", async () => {
  const { spawner } = await busy();
  const env = { ...OPTIONS.env, "ODD-NAME": "é\n'", GIT_DIR: "/elsewhere", UNSET: undefined };
  for (const [program, args, options] of [
    ["env", [], { env }],
    ["sh", ["-c", "pwd; cat; echo é >&2; exit 3"], { cwd: "/", input: "a\0b\n" }],
    ["sh", ["-c", "kill -TERM $$"]],
    ["sleep", ["600"], { timeoutMs: 20 }],
    ["sleep", ["600"], { signal: AbortSignal.abort() }],
    ["head", ["-c", "9000000", "/dev/zero"]],
    ["echo", ["a\0b"]],
    ["no-such-program", []],
  ]) {
    const all = { ...OPTIONS, ...options };
    expect(await spawner.run(program, args, all)).toEqual(await runProgram(program, args, all));
  }
});

test("a signal stops its own program and no other", async () => {
  const { spawner } = await busy();
  const stop = new AbortController();
  const [stopped, other] = [
    await sleeper(spawner, { signal: stop.signal }),
    await sleeper(spawner),
  ];
  stop.abort();
  expect(await stopped.result).toEqual({ kind: "failed", message: "sh was stopped" });
  await expect.poll(() => isRunning(stopped.pid)).toBe(false);
  expect(isRunning(other.pid)).toBe(true);
});

test("if the spawner dies, no caller goes on beside its program, and later programs still run", async () => {
  const { spawner, pid } = await busy();
  const lost = { kind: "failed", message: "the process that ran sh has died" };
  const stoppable = await sleeper(spawner, { signal: new AbortController().signal });
  const lasting = await sleeper(spawner);
  const wasRunning = lasting.result.then(() => isRunning(lasting.pid));
  // The spawner answers in order, so it has told of both by then.
  await parentOfNext(spawner);
  process.kill(pid, "SIGKILL");
  expect(await stoppable.result).toEqual(lost);
  expect([isRunning(stoppable.pid), isRunning(lasting.pid)]).toEqual([false, true]);

  expect(await parentOfNext(spawner)).toBe(process.pid);
  process.kill(lasting.pid, "SIGTERM");
  expect([await lasting.result, await wasRunning]).toEqual([lost, false]);
  expect((await busy(spawner)).pid).not.toBe(pid);
});

test("a spawner that hangs is ended, and one that is little used goes once its programs have", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const hung = await busy();
  process.kill(hung.pid, "SIGSTOP");
  const unanswered = hung.spawner.run("true", [], OPTIONS);
  vi.advanceTimersByTime(2 * OPTIONS.timeoutMs);
  expect((await unanswered).kind).toBe("failed");

  const { spawner, pid } = await busy();
  const slow = await sleeper(spawner, { timeoutMs: 3_600_000 });
  vi.advanceTimersByTime(60_000);
  process.kill(slow.pid, "SIGTERM");
  expect((await slow.result).message).toBe("sh was ended by SIGTERM");
  vi.advanceTimersByTime(60_000);
  await expect.poll(() => isRunning(pid)).toBe(false);
});
