// `npm run bench:tree` counts how many model turns a tree of supervisors spends on news. It runs
// six real Claude Code sessions against the scripted model, in a network namespace with only
// loopback. `top` supervises `leg`, which supervises `stepper`, which supervises three workers.
// Every child is started with `--subscribe everything`, the setting that lets the most through.
//
// The stepper gives each worker four tasks in a row, and each finished task is a *worker event*. A
// task takes 3 s, which outlasts the default `gate_delay` of 2 s. Whenever the leg or the stepper
// has handed out work, or any supervisor is told that a child is still waiting, it runs `bestir
// report pending 'waiting on …'`, never in the same words twice. A wake that carries such a report
// is a *relay*. The top waits without reporting.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { claudeFleet } from "../support/claude.ts";

const SUPERVISORS = ["top", "leg", "stepper"];
const WORKERS = ["ash", "birch", "cedar"];
const BEATS = ["plan", "build", "test", "ship"];
/** Each is one worker event. No two read alike, so the rule about repeats hides no relay. */
const EVENTS = WORKERS.flatMap((worker) => BEATS.map((beat) => ({ worker, beat })));
const GATE_DELAY = "2s";
/** Longer than the gate's delay, so that the gate has its chance at every waiting supervisor. */
const BEAT_MS = 3_000;
const RUN_TIMEOUT_MS = 500_000;

const start = (name, prompt) =>
  `bestir run --name ${name} --subscribe everything 'I-AM-${name} ${prompt}'`;
const waitingOn = (what) => `bestir report pending 'waiting on ${what}'`;
const done = (text) => `bestir report done '${text}'`;

/** The stepper's two steps: give a worker its next beat, and say that it waits for it. */
function give({ worker, beat }) {
  const prompt = `DO-${worker}-${beat}`;
  const send = beat === BEATS[0] ? start(worker, prompt) : `bestir send ${worker} '${prompt}'`;
  return [send, waitingOn(`${worker} to ${beat}`)];
}

function script(model) {
  // The top ends its turn without a word, so that only its live child keeps the gate from it.
  model
    .on(/I-AM-top/, start("leg", "Fly the leg."))
    .on(/I-AM-leg/, start("stepper", "Step the workers."), waitingOn("the stepper"))
    .on(/I-AM-stepper/, ...give(EVENTS[0]));
  for (const [index, { worker, beat }] of EVENTS.entries()) {
    const next = EVENTS[index + 1];
    const work = () => sleep(BEAT_MS, done(`DID-${worker}-${beat}`));
    model
      .on(new RegExp(`DO-${worker}-${beat}`), work)
      .on(new RegExp(`DID-${worker}-${beat}`), ...(next ? give(next) : [done("STEPPED")]));
  }
  // A supervisor that is sent a relay passes it on, which is how one event climbs a whole tree.
  const passOn = () =>
    waitingOn(`one that is ${/> (waiting on .*)/.exec(model.calls.at(-1).input)[1]}`);
  model
    .on(/STEPPED/, done("FLOWN"))
    .on(/FLOWN/, done("LANDED"))
    .on(/> waiting on/, passOn);
}

/** Counts from the model's log alone. A call that follows no tool result begins a turn. */
function countsIn(model) {
  const turnsOf = (name) =>
    model
      .callsOf(`I-AM-${name}`)
      .filter(({ results }) => results.length === 0)
      .map(({ input }) => input);
  const turns = SUPERVISORS.flatMap(turnsOf);
  const wakes = turns.flatMap((input) => input.split("[bestir wake ").slice(1));
  const matching = (texts, pattern) => texts.filter((text) => pattern.test(text)).length;
  const workerEvents = matching(WORKERS.flatMap(turnsOf), /DO-/);
  const supervisorResults = matching(wakes, /> (STEPPED|FLOWN)/);
  return {
    "worker events": workerEvents,
    "wakes in all": wakes.length,
    "of those, a supervisor's own result": supervisorResults,
    "wakes per worker event": (wakes.length - supervisorResults) / workerEvents,
    "worker events heard exactly once": EVENTS.filter(
      ({ worker, beat }) => matching(wakes, new RegExp(`DID-${worker}-${beat}`)) === 1,
    ).length,
    relays: matching(wakes, /> waiting on/),
    // Whatever words the gate uses, its turn brings neither the supervisor's task nor a wake.
    "gate turns for supervisors": turns.length - matching(turns, /I-AM-|\[bestir wake /),
  };
}

test("a worker's event wakes its own supervisor, and nobody above", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_GATE_DELAY: GATE_DELAY });
  script(model);
  await fleet.run("claude", "top", "I-AM-top Run the passage.");
  const top = await fleet.client.wait("top", { timeoutMs: RUN_TIMEOUT_MS });

  const counts = countsIn(model);
  const lines = Object.entries(counts).map(
    ([name, count]) => name.padEnd(40) + count.toFixed(name.includes(" per ") ? 2 : 0).padStart(6),
  );
  const { stdout: stats } = await fleet.bestir(["stats", "top"]);
  console.log(`\nFrom the model server's log:\n${lines.join("\n")}\n\nbestir stats top:\n${stats}`);

  expect(top.outcome).toMatchObject({ kind: "done", text: "LANDED" });
  expect(counts).toEqual({
    "worker events": EVENTS.length,
    "wakes in all": EVENTS.length + 2,
    "of those, a supervisor's own result": 2,
    "wakes per worker event": 1,
    "worker events heard exactly once": EVENTS.length,
    relays: 0,
    "gate turns for supervisors": 0,
  });
  // No relays means something only if they were tried: one for each beat, and one from the leg.
  expect((await fleet.client.stats("top")).wakes.suppressedRelays).toBe(EVENTS.length + 1);
});
