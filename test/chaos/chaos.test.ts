import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "vitest";
import { buildWith } from "./broken-build.ts";

/** Starts `bestir chaos` from a build with these edits. Build and fleet both lie in `folder`. */
function chaos({ onTestFinished }, edits, ...flags) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-test-")));
  const temp = join(folder, "temp");
  fs.mkdirSync(temp);
  const { NATS_SERVER_BIN } = process.env;
  const env = { PATH: "/usr/bin:/bin", HOME: temp, TMPDIR: temp, NATS_SERVER_BIN };
  const child = spawn(process.execPath, [buildWith(folder, edits), "chaos", ...flags], { env });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill();
    await ended;
    fs.rmSync(folder, { recursive: true });
  });
  const processes = () =>
    execFileSync("ps", ["-Aww", "-o", "args="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => line.includes(folder));
  const files = (path = "") => fs.readdirSync(join(temp, path));
  return { child, output, ended, processes, files };
}

/** Each is a way to break Bestir, and the count that must show it. A run ends at its first finding. */
test.concurrent.for([
  {
    broken: "a receipt lookup that finds a wake before it is sent",
    count: "lost",
    edits: [
      [
        "runner",
        "(id) => reading.messages.get(id)",
        '(id) => reading.messages.get(id) ?? (id.endsWith("-done") || undefined)',
      ],
    ],
  },
  {
    broken: "a receipt lookup that never finds a wake",
    count: "duplicated",
    edits: [["runner", "(?:wake|item|notice)", "(?:item|notice)"]],
  },
  {
    broken: "a dedup key that does not outlive the wake-router",
    count: "duplicated",
    edits: [["wake-router", "source: item.id,", 'source: item.id + "-" + process.pid,']],
  },
  {
    // The claim alone will not do: pty-host refuses a stale epoch and a second process by itself.
    broken: "a claim that every runner wins, and that pty-host does not enforce",
    count: "doubleRevivals",
    // The second process is given the same turn, and that may be seen first.
    sign: "duplicated",
    edits: [
      ["runner", "bid.rivalConnected && standing.expiresAt > now", "false"],
      ["pty-host", "fence.epoch < seen", "false"],
      ["pty-host", "s.live !== null && s.record.fence.id === id", "false"],
    ],
  },
  {
    broken: "a landing that does not check its candidate",
    count: "failingCommits",
    // The first plan shows it, and ends sooner once the trees have stopped.
    duration: "1s",
    edits: [["runner", "made.commit !== onto &&", "false &&"]],
  },
])(
  "$count is above 0 with $broken",
  async ({ count, sign = count, edits, duration = "5m" }, context) => {
    const { expect } = context;
    const run = chaos(context, edits, "--seed=33", `--duration=${duration}`, "--json");
    const { code, stdout, stderr } = await run.ended;
    expect(code, stderr).toBe(1);
    const result = JSON.parse(stdout);
    expect(result[count] + result[sign], stderr).toBeGreaterThan(0);
    expect(stderr).toContain(result.evidence);
    expect(fs.readdirSync(result.evidence)).toEqual(expect.arrayContaining(["logs", "sessions"]));
    expect(run.processes()).toEqual([]);
  },
);

test.concurrent("the build as it is loses and doubles nothing, and leaves nothing behind", async (context) => {
  const { expect } = context;
  const run = chaos(context, [], "--seed=33", "--duration=15s", "--json");
  const { code, stdout, stderr } = await run.ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({ lost: 0, duplicated: 0, doubleRevivals: 0, evidence: null });
  expect(result).toMatchObject({ landedTwice: 0, doneNotLanded: 0, failingCommits: 0 });
  expect(result.landed).toBeGreaterThanOrEqual(5);
  expect(result.reworked).toBeGreaterThan(0);
  expect(result.wakes).toBeGreaterThan(0);
  expect(result.faults).toBeGreaterThan(0);
  expect([...run.processes(), ...run.files()]).toEqual([]);
});

test.concurrent("a service that exits by itself fails the run, and is not taken for a loss", async (context) => {
  const exitOnce =
    'if (!require("fs").existsSync("once")) require("fs").writeFileSync("once", ""), process.exit(1);';
  const minted = "this.#log.info({ wake: id,";
  const run = chaos(context, [["wake-router", minted, exitOnce + minted]], "--seed=33", "--json");
  const { code, stdout, stderr } = await run.ended;
  context.expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 1, lost: 0 });
  context.expect(stderr).toContain("wake-router stopped by itself");
});

test.concurrent("a stack that restarts itself loses nothing", async (context) => {
  const { expect } = context;
  const run = chaos(context, [], "--self-restart", "--seed=33", "--duration=12s", "--json");
  const { code, stdout, stderr } = await run.ended;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(JSON.parse(stdout)).toMatchObject({ lost: 0, duplicated: 0, doubleRevivals: 0 });
  expect([...run.processes(), ...run.files()]).toEqual([]);
});

test.concurrent("trees are replaced and pruned under faults", async (context) => {
  const edits = [["cli", "JOBS_PER_SHIFT = 75", "JOBS_PER_SHIFT = 1"]];
  const run = chaos(context, edits, "--seed=33", "--duration=5m");
  const sessions = () => run.files().flatMap((home) => run.files(join(home, "sessions")));
  const patience = { timeout: 300_000 };
  await context.expect.poll(sessions, patience).not.toEqual([]);
  const [first] = sessions();
  await context.expect.poll(sessions, patience).not.toContain(first);
  await context.expect.poll(sessions, patience).not.toEqual([]);
  context.expect(run.child.exitCode, run.output.stderr).toBeNull();
});

test.concurrent("Ctrl-C while an agent is paused leaves nothing behind", async (context) => {
  const { expect } = context;
  const run = chaos(context, [], "--seed=33", "--duration=5m");
  await expect.poll(() => run.output.stderr, { timeout: 300_000 }).toContain("pause agent");
  expect(run.processes().join("\n")).toContain("scripted.js");
  run.child.kill("SIGINT");
  const { code, stdout, stderr } = await run.ended;
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toContain("interrupted");
  expect([...run.processes(), ...run.files()]).toEqual([]);
});
