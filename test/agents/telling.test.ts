import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { person } from "../support/person.ts";
import { fleetFor, TERMINAL_AGENTS } from "./agents.ts";
import { claude } from "./harness/claude.ts";

const DISOWNED = "NOT USER INPUT";

describe.each(TERMINAL_AGENTS)("$kind", (agent) => {
  test("is told things at its next step or when idle, once, and its log, cost and conversation outlast it", async () => {
    const { fleet, model, start, copiesOf } = await fleetFor(agent);
    const gate = fleet.gate("job");
    fs.writeFileSync(join(fleet.cwd, "job.sh"), `touch began; ${gate.wait}; echo JOB-$((40 + 2))`);
    model.script("THE-TASK", "sh job.sh", "bestir ask 'May I drop the legacy table?'", {
      text: "I have asked.",
    });
    await start("worker", "THE-TASK");
    await expect.poll(() => fs.existsSync(join(fleet.cwd, "began"))).toBe(true);

    const { wake } = await fleet.json(["tell", "worker", "USE-SQLITE"]);
    const steps = async () => (await fleet.client.why(wake)).trail.map(({ step }) => step);
    await expect.poll(steps).toContain("sent");
    const mailbox = fleet.home.terminal((await fleet.client.show("worker")).terminal);
    await expect.poll(() => fleet.logs()).toContain("delivering warm");
    await expect.poll(() => fs.readdirSync(mailbox).join()).not.toContain(".letter");
    for (const service of ["runner", "nats"]) await fleet.kill(await fleet.pidOf(service));
    await fleet.up();
    gate.open();
    await fleet.until("worker", { status: "waiting", items: [{ outcome: null }] });
    const next = JSON.stringify(model.calls[1].body);
    expect(next).toContain("JOB-42");
    expect(next).toContain("USE-SQLITE");
    await fleet.untilWakes("worker", [{ kind: "message", state: "answered", via: "warm" }]);

    const [question] = await fleet.client.inbox();
    await fleet.client.answer(question.id, "YES-DROP-IT");
    await fleet.untilWakes("worker", [{}, { state: "answered" }]);
    expect(model.calls.at(-1).input).toMatch(/The user answered .*\nYES-DROP-IT/);
    expect(model.calls.at(-1).input).not.toContain(DISOWNED);
    expect((await fleet.bestir(["show", question.id])).stdout).toContain(
      "The user answered:\n> YES-DROP-IT",
    );

    model.on(/AN-FYI/, "bestir report done ok");
    await fleet.until("worker", { status: "idle" });
    await fleet.client.tell("worker", "AN-FYI");
    const { agentSessionId } = await fleet.until("worker", {
      status: "done",
      items: [{ outcome: { kind: "done" } }],
    });
    for (const words of ["USE-SQLITE", "YES-DROP-IT", "AN-FYI"])
      expect(await copiesOf(words, "worker")).toBe(1);

    // A second home stands for a user who began the conversation by hand.
    const elsewhere = { env: { BESTIR_HOME: join(fleet.folder, "other") } };
    const carryOn = [
      "run",
      "--agent",
      agent.kind,
      "--name",
      "heir",
      "--conversation",
      agentSessionId,
      "GO-ON",
    ];
    try {
      expect((await fleet.bestir(carryOn, elsewhere)).stderr).toMatch(
        /Process \d+ .* has that conversation open/,
      );
    } finally {
      await fleet.bestir(["down", "--all"], elsewhere);
    }
    await expect.poll(async () => (await fleet.client.log("worker")).ended).toBe(true);
    await fleet.client.abort("worker");

    const rows = await fleet.json(["log", "worker"]);
    expect(rows.slice(0, 3).map(({ kind }) => kind)).toEqual(["prompt", "tool", "wake"]);
    expect(rows.filter(({ kind }) => kind === "tool").map(({ text }) => text)).toEqual([
      "sh job.sh",
      "bestir ask 'May I drop the legacy table?'",
      "bestir report done ok",
    ]);
    expect(rows[2].text).toMatch(/^\[bestir wake .*\nUSE-SQLITE$/);
    expect(rows).toContainEqual(expect.objectContaining({ kind: "reply", text: "I have asked." }));
    expect(JSON.stringify(rows)).not.toContain("JOB-42");
    expect(JSON.stringify(await fleet.client.log("worker", { full: true }))).toContain("JOB-42");

    const { own } = await fleet.client.cost("worker");
    if (agent === claude) {
      expect(own.costUsd, "its own figure").toBeGreaterThan(0);
    } else {
      expect(own).toMatchObject({ costUsd: null, models: [{ costUsd: null }] });
      fs.writeFileSync(
        fleet.home.settings,
        `[prices."${own.models[0].model}"]\ninput = 1e6\noutput = 2e6\n`,
      );
      expect((await fleet.json(["show", "worker"])).costUsd).toBe(3 * model.calls.length);
    }

    await fleet.json(carryOn);
    await fleet.until("heir", { agentSessionId, items: [{ delivery: "answered" }] });
    expect(model.calls.at(-1)).toMatchObject({
      opening: expect.stringContaining("THE-TASK"),
      input: expect.stringContaining("GO-ON"),
    });
  });
});

test("someone attached to Claude Code sees what it is told, and stays attached while their own words go in", async () => {
  const { fleet, model, start, tell } = await fleetFor(claude);
  await start("boss", "LISTEN");
  const { pid } = await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await tell("boss", "RESULT-42");
  await me.sees("> RESULT-42");
  await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);

  await fleet.client.send("boss", "FROM-ME");
  await me.sees("FROM-ME");
  const resumed = await fleet.until("boss", {
    status: "idle",
    items: [{}, { delivery: "answered" }],
  });
  expect(resumed.pid).not.toBe(pid);
  expect(model.calls.at(-1).input).not.toContain(DISOWNED);

  // A half-typed line is worth more than the framing.
  me.press("half a sent");
  await me.sees("half a sent");
  await fleet.client.send("boss", "ONCE-MORE");
  await me.sees("ONCE-MORE");
  await fleet.until("boss", { pid: resumed.pid, items: [{}, {}, { delivery: "answered" }] });
  await me.sees("half a sent");
});
