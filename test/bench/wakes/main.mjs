// `npm run bench [-- --json]`: times a wake in Bestir, in the bare NATS chain below it, and in
// Temporal if that is installed. They take turns, so that a busy moment of the machine hits all.
//
// After a round to warm up come five rounds of 100 single wakes and one burst. The rate is the
// median of the bursts.
//
// - Bestir's burst: 1,000 children report to 8 supervisors, 64 at a time, until every receipt is
//   stored. A turn may carry several wakes.
// - The floor is publish, consume, publish once, consume, compare-and-set. Its burst is 1,000 such
//   chains, 64 at a time.
// - Temporal's burst is 10 signals in a row to each of 16 workflows.
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { openBestir } from "./bestir.mjs";
import { openFloor } from "./floor.mjs";
import { percentile, rounded, sampleLatencies, withCleanup } from "./measure.mjs";
import { Stack } from "./stack.mjs";
import { openTemporal, whyNoTemporal } from "./temporal/contender.mjs";

const ROUNDS = 5;
const SAMPLES_PER_ROUND = 100;

const { values: flags } = parseArgs({ options: { json: { type: "boolean" } } });

async function measure(contenders) {
  const taken = Object.entries(contenders).map(([name, contender]) => {
    return { name, contender, latencies: [], rates: [] };
  });
  // Round 0 warms each of them up, and does not count.
  for (let round = 0; round <= ROUNDS; round++) {
    console.error(round === 0 ? "Warming up" : `Round ${round} of ${ROUNDS}`);
    for (const { contender, latencies, rates } of taken) {
      const samples = await sampleLatencies(contender, SAMPLES_PER_ROUND);
      const rate = await contender.burst();
      if (round === 0) continue;
      latencies.push(...samples);
      rates.push(rate);
    }
  }
  return Object.fromEntries(
    taken.map(({ name, latencies, rates }) => [
      name,
      {
        p50Ms: rounded(percentile(latencies, 50)),
        p99Ms: rounded(percentile(latencies, 99)),
        perSecond: rounded(percentile(rates, 50)),
      },
    ]),
  );
}

function printTable(figures) {
  const { bestir, floor, temporal } = figures;
  const times = (ratio) => `${ratio.toFixed(2)}x`;
  console.table(figures);
  console.log(
    `Bestir takes ${times(bestir.p50Ms / floor.p50Ms)} the floor's time, at ${times(bestir.perSecond / floor.perSecond)} its rate.`,
  );
  if (temporal === undefined) return;
  console.log(
    `It is ${times(temporal.p50Ms / bestir.p50Ms)} as fast as Temporal's dev server, at ${times(bestir.perSecond / temporal.perSecond)} its rate.`,
  );
}

await withCleanup(async (defer) => {
  const absence = whyNoTemporal();
  if (absence !== null) console.error(`Temporal is left out: ${absence}`);
  const stack = await Stack.open(defer);
  const figures = await measure({
    bestir: await openBestir(stack),
    floor: await openFloor(stack),
    ...(absence === null && { temporal: await openTemporal(defer) }),
  });
  const machine = {
    cores: availableParallelism(),
    node: process.version,
    nats: (await stack.nats()).info.version,
  };
  if (flags.json) console.log(JSON.stringify({ ...figures, machine }));
  else printTable(figures);
});
