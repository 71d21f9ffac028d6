// `npm run bench:claude`: from a child's report to its parent's model call, in the real Claude Code,
// beside the same CLI with no Bestir. They take turns, so that a busy moment of the machine hits both.
//
// After delivery, Claude Code sends Bestir's briefing, and runs a hooks module and two
// `UserPromptSubmit` hooks that the bare CLI lacks. One leaves a listener, because Esc ends a turn
// with no hook. The other notes that a turn has begun, and is waited for so that it cannot overwrite
// the note of the turn's end. The third contender shows what that alone costs: it has the briefing
// and the module, and those two hooks do nothing.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@bestir/client";
import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { expect, onTestFinished, test } from "vitest";
import { BRIEFING } from "../../libs/agents/src/briefing.ts";
import { writeUnwrapPlugin } from "../../libs/agents/src/claude/unwrap.ts";
import { claudeFleet } from "../support/claude.ts";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { percentile, rounded } from "./wakes/measure.mjs";

const WARM_UP_ROUNDS = 2;
/** Before each timed wake, so that it meets agents at rest and not the tail of the last turn. */
const REST_MS = 600;
const SIZE = { cols: 120, rows: 40 };

/** What Bestir adds to a launch, less all that its hooks do. */
async function emptyAdditions({ fleet }) {
  const nothing = { type: "command", command: ":" };
  return {
    hooks: { UserPromptSubmit: [{ hooks: [nothing, { ...nothing, asyncRewake: true }] }] },
    flags: [
      ...["--plugin-dir", await writeUnwrapPlugin(fleet.folder)],
      ...["--append-system-prompt", BRIEFING],
    ],
  };
}

/** Claude Code in a terminal, with the one hook that a warm wake needs, and what is `added`. */
async function bare({ fleet, model }, via, mark, added = { hooks: {}, flags: [] }) {
  const conversation = randomUUID();
  const [fifo, listening] = ["wakes", "listening"].map((name) => join(fleet.folder, mark + name));
  execFileSync("mkfifo", [fifo]);
  const command = `: >${listening}; read -r text <${fifo}; echo "$text" >&2; exit 2`;
  const hooks = {
    Stop: [{ hooks: [{ type: "command", command, asyncRewake: true }] }],
    ...added.hooks,
  };
  const env = { ...fleet.env, TERM: "xterm-256color", CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "0" };

  let agent = null;
  const start = (flag, text) => {
    const settings = ["--settings", JSON.stringify({ hooks })];
    const args = [flag, conversation, ...settings, ...added.flags, "--", text];
    const pty = spawn(join(fleet.bin, "claude"), args, { ...SIZE, cwd: fleet.cwd, env });
    // Claude Code asks its terminal what it can do.
    const screen = new xterm.Terminal(SIZE);
    pty.onData((data) => screen.write(data));
    screen.onData((data) => pty.write(data));
    agent = pty;
  };
  const end = async () => {
    agent.kill();
    await expect.poll(() => isRunning(agent.pid)).toBe(false);
  };
  onTestFinished(end);
  start("--session-id", `${mark} Wait.`);
  return {
    async prepare() {
      await expect.poll(() => fs.existsSync(listening)).toBe(true);
      fs.rmSync(listening);
      if (via === "warm") return;
      // The transcript is written a moment after the turn.
      await sleep(REST_MS);
      await end();
    },
    wake: (text) =>
      via === "warm" ? fs.promises.writeFile(fifo, `${text}\n`) : start("--resume", text),
    check: (count) => expect(model.callsOf(mark)).toHaveLength(1 + count),
  };
}

/** A parent under Bestir. Its child is a pull session, which reports through the SDK. */
async function underBestir({ fleet, model }, via) {
  const parent = await fleet.run("claude", "parent", "PARENT Wait.");
  const id = await fleet.run("pull", "child", "Work.", "--parent", parent);
  const child = new Client({ env: { ...fleet.env, BESTIR_SESSION: id } });
  onTestFinished(() => child.close());
  return {
    async prepare(round) {
      if (round > 0) {
        await expect
          .poll(async () => (await fleet.client.wakes(parent)).at(-1).state)
          .toBe("answered");
        await fleet.client.send(id, "Work.");
      }
      await child.acknowledge(null, (await child.next()).delivery);
      await expect.poll(() => model.callsOf("PARENT")).toHaveLength(1 + round);
      await fleet.until(parent, { status: "waiting", ...(via === "cold" && { pid: null }) });
    },
    wake: (text) => child.report("done", text),
    async check(count) {
      await fleet.untilWakes(parent, Array(count).fill({ via }));
      expect(model.callsOf("PARENT")).toHaveLength(1 + count);
    },
  };
}

test.for([
  { via: "warm", rounds: 30, parkAfter: "1h" },
  { via: "cold", rounds: 12, parkAfter: "1s" },
])("a $via wake, to the model call", async ({ via, rounds, parkAfter }) => {
  const harness = await claudeFleet({ BESTIR_PARK_AFTER: parkAfter });
  let call = deferred();
  harness.model.on(/NEWS/, () => call.resolve(performance.now()));
  const added = await emptyAdditions(harness);
  const contenders = [
    { name: "bare CLI", samples: [], ...(await bare(harness, via, "BARE")) },
    { name: "empty hooks", samples: [], ...(await bare(harness, via, "EMPTY", added)) },
    { name: "Bestir", samples: [], ...(await underBestir(harness, via)) },
  ];
  for (const { prepare } of contenders) await prepare(0);
  for (let round = 1; round <= WARM_UP_ROUNDS + rounds; round++) {
    for (const { wake, prepare, samples } of contenders) {
      await sleep(REST_MS);
      call = deferred();
      const began = performance.now();
      const [calledAt] = await Promise.all([call.promise, wake(`NEWS of step ${round}.`)]);
      if (round > WARM_UP_ROUNDS) samples.push(calledAt - began);
      await prepare(round);
    }
  }
  for (const { check } of contenders) await check(WARM_UP_ROUNDS + rounds);

  const [bareMs, emptyMs, bestirMs] = contenders.map(({ samples }) => percentile(samples, 50));
  const rowOf = ({ name, samples }) => [
    name,
    { "p50 ms": rounded(percentile(samples, 50)), "p90 ms": rounded(percentile(samples, 90)) },
  ];
  console.table(Object.fromEntries(contenders.map(rowOf)));
  console.log(
    `Over ${rounds} ${via} wakes, Bestir takes ${(bestirMs / bareMs).toFixed(2)}x the bare CLI's time, and the empty hooks ${(emptyMs / bareMs).toFixed(2)}x.\n`,
  );
});
