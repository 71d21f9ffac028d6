// `npm run bench:scale [-- --json]`: a fleet with a long past beside one with 10,000 past wakes.
//
// - `--wakes N` is the long past, 100,000 by default. It is written as the first release stores it,
//   100,000 wakes at a time, and the stack archives each part before the next is written.
// - `--parked` compares 10,000 open, parked sessions with 100 instead.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { jetstreamManager } from "@nats-io/jetstream";
import { openPair } from "./bestir.mjs";
import { finishedTrees, modelDispatch, parkedSessions, writeLogs } from "./history.mjs";
import { percentile, range, rounded, sampleLatencies, until, withCleanup } from "./measure.mjs";
import { Stack } from "./stack.mjs";

const ROUNDS = 5;
const SAMPLES_PER_ROUND = 100;
const RESTARTS = 3;
const WAKES_AT_ONCE = 100_000;
/** The default of `archive_above`, and some room for the marks and the open sessions. */
const ARCHIVED_BELOW = 10_500;
/** About 40 s after a long replay comes one burst of work, probably V8 compacting its heap. */
const SETTLING_MS = 90_000;
const IDLE_MS = 60_000;

const { values: flags } = parseArgs({
  options: {
    json: { type: "boolean" },
    parked: { type: "boolean" },
    wakes: { type: "string", default: "100000" },
  },
});

async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

async function withPast(stack, wakes) {
  const model = await modelDispatch(stack, "pull");
  for (let written = 0; written < wakes; written += WAKES_AT_ONCE) {
    await writeLogs(stack, finishedTrees(model, written, Math.min(wakes - written, WAKES_AT_ONCE)));
    const replay = await secondsOf(() => stack.bestir("up", "--detach"));
    const { streams } = await jetstreamManager(await stack.nats());
    const sizeOf = async (name) => (await streams.info(name)).state.messages;
    const isArchived = async () =>
      (await sizeOf("ITEMS")) + (await sizeOf("WAKES")) < ARCHIVED_BELOW;
    const archiving = await secondsOf(() => until("the archive", isArchived, 20 * 60_000));
    console.error(
      `${Math.min(written + WAKES_AT_ONCE, wakes)} of ${wakes} wakes: replayed in ${rounded(replay)} s, archived in ${rounded(archiving)} s`,
    );
  }
  return async (person) => {
    const heard = (await person.wakes()).filter(
      ({ state, session }) => state === "answered" && /^t\d+$/.test(session),
    );
    if (heard.length !== wakes)
      throw new Error(`${heard.length} of ${wakes} wakes read as answered.`);
  };
}

async function withParked(stack, count) {
  await writeLogs(stack, parkedSessions(await modelDispatch(stack, "scripted"), count));
  await stack.bestir("up", "--detach");
  return async (person) => {
    const parked = (await person.list()).filter(
      ({ status, pid }) => status === "waiting" && pid === null,
    );
    if (parked.length !== count)
      throw new Error(`${parked.length} of ${count} sessions read as parked.`);
  };
}

async function openFleet(defer, size) {
  // The past is written in a moment, and need not then rest for a minute.
  const stack = await Stack.open(defer, { BESTIR_ARCHIVE_AFTER: "1s" });
  const verify = await (flags.parked ? withParked : withPast)(stack, size);
  return { stack, verify, restarts: [], latencies: [], listings: [] };
}

async function figuresOf({ stack, restarts, latencies, listings, idle }) {
  const figures = {
    memoryMb: await stack.residentMegabytes(),
    restartS: percentile(restarts, 50),
    wakeP50Ms: percentile(latencies, 50),
    lsS: percentile(listings, 50),
    ...(idle !== undefined && { idlePercent: idle }),
  };
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, rounded(value)]));
}

await withCleanup(async (defer) => {
  const fleets = [];
  for (const size of flags.parked ? [100, 10_000] : [10_000, Number(flags.wakes)]) {
    fleets.push(await openFleet(defer, size));
  }
  for (const { stack, restarts } of range(RESTARTS).flatMap(() => fleets)) {
    await stack.bestir("down");
    restarts.push(await secondsOf(() => stack.bestir("up", "--detach")));
  }
  if (flags.parked) {
    await sleep(SETTLING_MS);
    const percents = await Promise.all(fleets.map(({ stack }) => stack.percentOfCore(IDLE_MS)));
    for (const [index, idle] of percents.entries()) fleets[index].idle = idle;
  }
  for (const fleet of fleets) {
    fleet.latency = await openPair(fleet.stack);
    await sampleLatencies(fleet, SAMPLES_PER_ROUND);
  }
  for (const round of range(ROUNDS)) {
    console.error(`Round ${round + 1} of ${ROUNDS}`);
    for (const fleet of fleets) {
      fleet.latencies.push(...(await sampleLatencies(fleet, SAMPLES_PER_ROUND)));
      fleet.listings.push(await secondsOf(() => fleet.stack.bestir("ls")));
    }
  }
  const [small, large] = await Promise.all(fleets.map(figuresOf));
  for (const { stack, verify } of fleets) await verify(await stack.client());
  const rowOf = (name) => ({
    small: small[name],
    large: large[name],
    ratio: rounded(large[name] / small[name]),
  });
  if (flags.json) console.log(JSON.stringify({ small, large }));
  else console.table(Object.fromEntries(Object.keys(small).map((name) => [name, rowOf(name)])));
});
