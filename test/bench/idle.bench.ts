// `npm run bench:idle`: what the stack takes at rest, and what each waiting Claude Code adds to it.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { fleetFor } from "../agents/agents.ts";
import { claude } from "../agents/harness/claude.ts";
import { range, rounded } from "./wakes/measure.mjs";

const SESSIONS = 10;
/** V8 gives back what a start has used some seconds after it. */
const SETTLE_MS = 20_000;
const WINDOW_MS = 30_000;

const read = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** In MB of 1,000,000 bytes. */
const memoryOf = (pid, field) =>
  (Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(read(pid, "smaps_rollup"))[1]) * 1024) / 1e6;

/** The time that its threads have run for. Unlike `stat`, this is not rounded to ticks. */
const cpuMsOf = (pid) =>
  sum(
    fs
      .readdirSync(`/proc/${pid}/task`)
      .map((task) => Number.parseInt(read(pid, `task/${task}/schedstat`), 10) / 1e6),
  );

function descendantsOf(ancestor) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number));
  const below = (parent) =>
    rows.filter(([, ppid]) => ppid === parent).flatMap(([pid]) => [pid, ...below(pid)]);
  return below(ancestor);
}

/** Gives a row for each group of processes, and one for them all. */
async function atRest(findGroups, windowMs = WINDOW_MS) {
  await sleep(SETTLE_MS);
  const named = findGroups();
  const groups = Object.entries({ ...named, all: Object.values(named).flat() });
  const before = groups.map(([, pids]) => sum(pids.map(cpuMsOf)));
  const began = performance.now();
  await sleep(windowMs);
  const elapsed = performance.now() - began;
  return Object.fromEntries(
    groups.map(([name, pids], index) => [
      name,
      {
        "RSS MB": sum(pids.map((pid) => memoryOf(pid, "Rss"))),
        "PSS MB": sum(pids.map((pid) => memoryOf(pid, "Pss"))),
        "anonymous MB": sum(pids.map((pid) => memoryOf(pid, "Anonymous"))),
        "% of a core": (100 * (sum(pids.map(cpuMsOf)) - before[index])) / elapsed,
      },
    ]),
  );
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

function print(title, rows) {
  console.log(`\n${title}`);
  console.table(mapValues(rows, (row) => mapValues(row, rounded)));
}

test("the stack at rest, alone and with waiting sessions", async () => {
  const { fleet, model } = await fleetFor(claude, { BESTIR_PARK_AFTER: "1h", BESTIR_RESTART: "" });
  model.on(/WAIT/, "bestir await time 1h");
  await fleet.up();
  const stack = {
    "nats-server": [await fleet.pidOf("nats")],
    "pty-host": [await fleet.pidOf("pty-host")],
    "other services": [await fleet.pidOf("runner")],
    watchdog: [(await fleet.json(["status"])).watchdog],
  };
  // The watchdog always has one `sleep` running, a new one each second, which is counted as a second shell.
  stack.watchdog.push(stack.watchdog[0]);
  const alone = await atRest(() => stack);
  print("With no session", alone);

  const agents = [];
  for (const index of range(SESSIONS)) {
    const id = await fleet.run("claude", `waiter-${index}`, `WAIT ${index}.`);
    await expect.poll(() => model.callsOf(`WAIT ${index}.`)).toHaveLength(2);
    agents.push((await fleet.until(id, { status: "waiting" })).pid);
  }
  const loaded = await atRest(() => {
    const hooks = descendantsOf(stack["pty-host"][0]).filter((pid) => !agents.includes(pid));
    expect(hooks.length).toBeGreaterThanOrEqual(SESSIONS);
    return { ...stack, hooks };
  });
  print(`With ${SESSIONS} waiting sessions of Claude Code, which itself is not counted`, loaded);
  const added = (row, name) =>
    mapValues(row, (value, column) => (value - (alone[name]?.[column] ?? 0)) / SESSIONS);
  print("Added by each session", mapValues(loaded, added));

  const sessions = await fleet.json(["ls"]);
  expect(sessions).toMatchObject(agents.map((pid) => ({ pid, status: "waiting" })));

  // A Codex session's pid is that of Bestir's bridge, and Codex itself runs below it.
  const codex = await fleet.run("codex", "codex", "WAIT for Codex.");
  await expect.poll(() => model.callsOf("WAIT for Codex.")).toHaveLength(2);
  const { pid } = await fleet.until(codex, { status: "waiting" });
  print("Beside each Codex", { bridge: (await atRest(() => ({ bridge: [pid] }), 5_000)).all });
});
