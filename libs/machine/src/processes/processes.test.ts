import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { newId } from "../new-id.ts";
import { endProcessTree } from "./process-tree.ts";
import { endProcesses, identify, isAlive } from "./processes.ts";
import { runCommand } from "./run-command.ts";

// The real `ps` runs. This only counts how often.
vi.mock("node:child_process", async (original) => {
  const real = await original();
  const { promisify } = await import("node:util");
  const counted = vi.fn(promisify(real.execFile));
  return { ...real, execFile: Object.assign(counted, { [promisify.custom]: counted }) };
});

/** Starts a script that prints a line of pids once it is ready, and gives its own identity and theirs. */
async function started(script, env = {}) {
  const child = spawn("sh", ["-c", script], { env: { PATH: process.env.PATH, ...env } });
  const [line] = await once(child.stdout, "data");
  const pids = [child.pid, ...(String(line).match(/\d+/g) ?? []).map(Number)];
  const all = await Promise.all(pids.map(identify));
  onTestFinished(() => endProcesses(all.filter(Boolean), 0, ["SIGKILL"]));
  return all;
}
const STUBBORN = "trap '' TERM HUP; echo; exec sleep 600";
const run = (script, timeoutMs = 60_000) =>
  runCommand("sh", ["-c", script], {
    cwd: "/",
    env: { PATH: process.env.PATH },
    timeoutMs,
    outputLengthMax: 20,
    leftovers: "end",
    mark: newId(),
  });

const { platform } = process;
describe.each([...new Set([platform, "darwin"])])("as on %s", (pretended) => {
  beforeEach(() => void Object.defineProperty(process, "platform", { value: pretended }));
  afterEach(() => void Object.defineProperty(process, "platform", { value: platform }));

  test("a process that ignores SIGTERM is killed after its grace", async () => {
    const [target] = await started(STUBBORN);
    await endProcesses([target], 50);
    expect(await isAlive(target)).toBe(false);
  });

  test("a pid that now belongs to another process is left alone", async () => {
    const [target] = await started(STUBBORN);
    await endProcesses([{ ...target, born: "long ago" }], 0);
    expect(await isAlive(target)).toBe(true);
  });

  test("a stubborn tree and its marked orphan end, for a few runs of ps, and a stranger stays", async () => {
    const mark = newId();
    const [stranger] = await started(STUBBORN, { MARK: `${mark}0` });
    const script = `trap '' TERM HUP; for n in 1 2 3 4 5; do env -i sleep 600 & all="$all $!"; done
      echo $all $(sleep 600 >/dev/null & echo $!); wait`;
    const family = await started(script, { MARK: mark });
    execFile.mockClear();
    await endProcessTree(`MARK=${mark}`, family[0], false);
    expect(execFile.mock.calls.length).toBeLessThan(30);
    expect(await Promise.all(family.map(isAlive))).toEqual(Array(7).fill(false));
    expect(await isAlive(stranger)).toBe(true);
  });

  test.each([
    ["in the background", "sleep 600"],
    ["with no variables", "env -i sleep 600"],
    [
      "in a session of its own",
      `${process.execPath} -e 'console.log(child_process.spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).pid); process.exit()'; exit 3;`,
    ],
  ])("a command leaves nothing running %s", async (_, command) => {
    const { end, output } = await run(
      command.endsWith(";") ? command : `${command} & echo $!; exit 3`,
    );
    expect(end).toEqual({ code: 3 });
    await expect.poll(() => identify(Number(output))).toBe(null);
  });

  test("a command that hangs is ended at its limit", async () => {
    expect((await run("sleep 600", 50)).end).toBe("timed-out");
  });
});
