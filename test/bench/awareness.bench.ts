import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { RECENCY_THROTTLE_MS } from "@bestir/core";
import { PtyClient } from "@bestir/machine";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { folderIn, Shell, standInAgent } from "../support/terminals.ts";

const TERMINALS = 200;
const OPENED_AT_ONCE = 10;
const TICK_MS = 150;
/** Long enough for each terminal's recency to move. */
const TICKING_MS = RECENCY_THROTTLE_MS + 5_000;
const MOVES = 300;
/** Long enough for git to be asked about each folder, as it is when a person moves. */
const MOVE_PAUSE_MS = 60;
/** Looks for an agent thin out over this long. */
const CALMING_MS = 20_000;
const IDLE_MS = 15_000;

const report = (label, text) => console.log(`${label.padEnd(28)}${text}`);

test("awareness", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const bus = await fleet.bus();
  const { streams } = await jetstreamManager(bus.nats);
  const written = async (stream) => (await streams.info(stream)).state.last_seq;
  const { services } = await fleet.json(["status"]);
  const pids = [...new Set(services.map(({ pid }) => pid))];
  report("machine", `${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(2)}`);
  report("versions", `Node ${process.version}, nats-server ${bus.serverVersion}`);

  const mover = await Shell.open(fleet);
  report("cd to stored state", await timeMoves(fleet, bus, mover));

  const agents = [];
  while (agents.length < TERMINALS) {
    const open = async () => standInAgent(await Shell.open(fleet));
    agents.push(...(await Promise.all(Array.from({ length: OPENED_AT_ONCE }, open))));
  }
  const before = { frames: await written("TERMINAL_EVENTS"), disk: await written("KV_restore") };
  let ticks = 0;
  const timers = agents.map((agent, index) => {
    let busy = true;
    const tick = () => {
      busy = !busy;
      agent.setStatus(busy ? "busy" : "idle");
      ticks++;
    };
    return sleep((index * TICK_MS) / TERMINALS).then(() => setInterval(tick, TICK_MS));
  });
  const ticking = await cpuDuring(pids, TICKING_MS);
  for (const timer of await Promise.all(timers)) clearInterval(timer);
  const frames = (await written("TERMINAL_EVENTS")) - before.frames;
  const disk = (await written("KV_restore")) - before.disk;
  report(
    `${TERMINALS} terminals ticking`,
    `${TICKING_MS / 1000} s, ${ticks} ticks, ${frames} frames, ${ticking}`,
  );
  report("writes to restore", `${disk}`);
  expect(disk).toBeLessThanOrEqual(TERMINALS * Math.ceil(TICKING_MS / RECENCY_THROTTLE_MS));

  for (const agent of agents) agent.setStatus("idle");
  await sleep(CALMING_MS);
  report(`${TERMINALS} idle agents`, await cpuDuring(pids, IDLE_MS));
  report("cd among them", await timeMoves(fleet, bus, mover));
});

/** From Enter reaching pty-host until the fold has written the folder to disk and to memory. */
async function timeMoves(fleet, bus, shell) {
  const pty = await PtyClient.connect(fleet.home);
  let onState = () => {};
  bus.listen(`$KV.terminals.${shell.key}`, (state) => onState(state));
  const times = [];
  for (let move = 0; move < MOVES; move++) {
    const cwd = folderIn(fleet, `${move % 10}`);
    const stored = new Promise((resolve) => {
      onState = (state) => state.snapshot.cwd === cwd && resolve();
    });
    const began = performance.now();
    await pty.call("type", { terminal: shell.id, text: `cd ${cwd}`, force: false });
    await stored;
    times.push(performance.now() - began);
    await sleep(MOVE_PAUSE_MS);
  }
  pty.close();
  times.sort((a, b) => a - b);
  const at = (share) => times[Math.ceil(share * MOVES) - 1].toFixed(1);
  return `p50 ${at(0.5)} ms, p99 ${at(0.99)} ms, max ${at(1)} ms (${MOVES} moves)`;
}

/** What nats-server, pty-host and the services use together. It reads /proc, so it needs Linux. */
async function cpuDuring(pids, durationMs) {
  const ticksPerSecond = Number(execFileSync("getconf", ["CLK_TCK"]));
  const usedTicks = () =>
    pids
      .map((pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" "))
      .reduce((sum, fields) => sum + Number(fields[11]) + Number(fields[12]), 0);
  const before = usedTicks();
  await sleep(durationMs);
  const share = (usedTicks() - before) / ticksPerSecond / (durationMs / 1000);
  return `${(share * 100).toFixed(1)}% of one core`;
}
