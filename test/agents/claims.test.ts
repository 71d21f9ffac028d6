import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf } from "../support/claude.ts";
import { Fleet, ROOT } from "../support/fleet.ts";
import { Tripwire } from "../support/tripwire.ts";

/** Replaces the process of the four services with each on its own, except the runner. */
async function withoutRunner(fleet) {
  await fleet.kill(await fleet.pidOf("runner"));
  await Promise.all(["producer", "fold", "wake-router"].map((name) => fleet.service(name)));
}

test("eight runners that race to resume one session start one process", async () => {
  const { fleet } = await claudeFleet();
  // Each launch is counted by the program itself, whatever Bestir believes.
  const launches = join(fleet.folder, "launches");
  const real = join(ROOT, "node_modules/.bin/claude");
  fs.rmSync(join(fleet.bin, "claude"));
  const counting = `#!/bin/sh\necho $$ >> ${launches}\nexec ${real} "$@"\n`;
  fs.writeFileSync(join(fleet.bin, "claude"), counting, { mode: 0o755 });
  await fleet.run("claude", "boss", "LISTEN");
  let boss = await fleet.until("boss", { status: "idle" });
  await withoutRunner(fleet);
  const runners = await Promise.all(Array.from({ length: 8 }, () => fleet.service("runner")));

  for (let round = 1; round <= 3; round++) {
    const gate = fleet.gate(`round-${round}`);
    const prompt = `${gate.wait}; bestir report done RESULT-${round}`;
    await fleet.until(await fleet.run("exec", "child", prompt, "--parent", "boss"), {
      status: "working",
    });
    // All eight sleep through the death and the wake, then find both at the same moment.
    for (const runner of runners) runner.kill("SIGSTOP");
    await fleet.kill(boss.pid);
    gate.open();
    await expect.poll(() => fleet.client.wakes("boss")).toHaveLength(round);
    for (const runner of runners) runner.kill("SIGCONT");

    await fleet.untilWakes("boss", Array(round).fill({ state: "answered", via: "cold" }));
    boss = await fleet.until("boss", { status: "idle" });
    const pids = fs.readFileSync(launches, "utf8").trim().split("\n").map(Number);
    expect(pids).toHaveLength(1 + round);
    expect(pids.at(-1)).toBe(boss.pid);
    expect(copiesOf(`RESULT-${round}`, inputsOf(fleet, boss))).toBe(1);
  }
});

test.each(["warm", "cold"])(
  "a runner that stalls past its lease, with a %s attempt stored, sends nothing when it goes on",
  async (via) => {
    const fleet = new Fleet({ BESTIR_LEASE: "300ms" });
    await fleet.run("scripted", "boss", "wait 9");
    const { id, pid } = await fleet.until("boss", { status: "idle" });
    if (via === "cold") await fleet.kill(pid);
    await withoutRunner(fleet);
    const wire = await Tripwire.start(fleet);
    const stalled = await fleet.service("runner", { BESTIR_NATS_URL: wire.url });

    const tripped = wire.trip("after", new RegExp(`\\.${id}\\..*\\.attempt-`));
    await fleet.run("exec", "child", "echo RESULT", "--parent", "boss");
    await tripped;
    const successor = await fleet.service("runner");
    await fleet.untilWakes("boss", [{ state: "answered", via }]);
    const boss = await fleet.until("boss", { status: "idle" });

    // It goes on alone, so the next wake shows that it has been through all that it had in hand.
    await fleet.kill(successor.pid);
    wire.release();
    await fleet.run("exec", "later", "true", "--parent", "boss");
    await fleet.untilWakes("boss", [{ state: "answered" }, { state: "answered" }]);
    expect(copiesOf("RESULT", fleet.turnsOf(boss))).toBe(1);
    expect((await fleet.client.show("boss")).pid).toBe(boss.pid);
    await expect.poll(() => fs.readdirSync(fleet.home.terminals)).toEqual([boss.terminal]);
    if (via === "cold") expect(stalled.output.stderr).toContain("is stale");
  },
);
