// `npm run bench:scale`: a fleet with a long past beside one with a tenth of it.
import { execFileSync } from "node:child_process";
import { openPair } from "./bestir.mjs";
import { writeHistory } from "./history.mjs";
import { percentile, range, rounded, sampleLatencies, withCleanup } from "./measure.mjs";
import { Stack } from "./stack.mjs";

const SIZES = [
  { sessions: 100, wakes: 10_000 },
  { sessions: 1_000, wakes: 100_000 },
];
const ROUNDS = 5;
const SAMPLES_PER_ROUND = 100;

async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

async function openFleet(defer, size) {
  console.error(`Writing the past of ${size.sessions} sessions and ${size.wakes} wakes`);
  const stack = await Stack.open(defer);
  await writeHistory(stack, size);
  const restart = await secondsOf(() => stack.bestir("up", "--detach"));
  const heard = (await (await stack.client()).wakes()).filter(({ state }) => state === "answered");
  if (heard.length !== size.wakes) throw new Error(`${heard.length} wakes read as answered.`);
  return { stack, restart, latency: await openPair(stack), latencies: [], listings: [] };
}

/** Of the server, pty-host and the services together. */
async function residentMegabytes(stack) {
  const { services } = JSON.parse(await stack.bestir("status", "--json"));
  const pids = [...new Set(services.map(({ pid }) => pid))].join();
  const sizes = execFileSync("ps", ["-o", "rss=", "-p", pids], { encoding: "utf8" }).match(/\d+/g);
  return sizes.reduce((sum, kibibytes) => sum + (kibibytes * 1024) / 1e6, 0);
}

async function figuresOf({ stack, restart, latencies, listings }) {
  return {
    "wake p50, ms": percentile(latencies, 50),
    "memory, MB": await residentMegabytes(stack),
    "restart, s": restart,
    "ls, s": percentile(listings, 50),
  };
}

await withCleanup(async (defer) => {
  const fleets = [];
  for (const size of SIZES) fleets.push(await openFleet(defer, size));
  for (const fleet of fleets) await sampleLatencies(fleet, SAMPLES_PER_ROUND);
  for (const round of range(ROUNDS)) {
    console.error(`Round ${round + 1} of ${ROUNDS}`);
    for (const fleet of fleets) {
      fleet.latencies.push(...(await sampleLatencies(fleet, SAMPLES_PER_ROUND)));
      fleet.listings.push(await secondsOf(() => fleet.stack.bestir("ls")));
    }
  }
  const [small, large] = await Promise.all(fleets.map(figuresOf));
  const rowOf = (name) => ({
    small: rounded(small[name]),
    large: rounded(large[name]),
    ratio: rounded(large[name] / small[name]),
  });
  console.table(Object.fromEntries(Object.keys(small).map((name) => [name, rowOf(name)])));
});
