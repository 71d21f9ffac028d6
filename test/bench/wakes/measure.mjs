// What the contenders share. Each has `latency()`, which gives the milliseconds of one wake, and
// `burst()`, which gives the wakes a second of many at once.
import { setTimeout as sleep } from "node:timers/promises";

export const IN_FLIGHT = 64;
/** Before each timed wake, so that it meets a system at rest and not the tail of the last one. */
const REST_MS = 15;
const POLL_MS = 10;
const PATIENCE_MS = 120_000;

export const rest = () => sleep(REST_MS);

/** In Unix milliseconds, finely enough to compare two processes. */
export const now = () => performance.timeOrigin + performance.now();

export const rounded = (value) => Number(value.toPrecision(3));

export function percentile(values, rank) {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1];
}

export async function sampleLatencies(contender, count) {
  const samples = [];
  while (samples.length < count) samples.push(await contender.latency());
  return samples;
}

/** Gives what `work` gives for each value, with at most `lanes` under way. */
export async function inLanes(values, lanes, work) {
  const results = [];
  const queue = values.entries();
  const lane = async () => {
    for (const [index, value] of queue) results[index] = await work(value);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return results;
}

export const range = (length) => Array.from({ length }, (_, index) => index);

export async function perSecond(count, work) {
  const began = performance.now();
  await work();
  return count / ((performance.now() - began) / 1000);
}

/** The first value of `look` that is not false or undefined. */
export async function until(what, look, patienceMs = PATIENCE_MS) {
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline) {
    await sleep((POLL_MS * patienceMs) / PATIENCE_MS);
    const value = await look();
    if (value !== false && value !== undefined) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** Runs `work`, and then what it has deferred, last first. Ctrl-C does the latter too. */
export async function withCleanup(work) {
  const deferred = [];
  const interrupted = new Promise((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject("Interrupted."));
  });
  const fail = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  await Promise.race([work((cleanup) => deferred.push(cleanup)), interrupted]).catch(fail);
  while (deferred.length > 0) await Promise.resolve().then(deferred.pop()).catch(fail);
  process.exit();
}
