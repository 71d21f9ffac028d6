import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { deferred } from "../support/model.ts";
import { Tripwire } from "../support/tripwire.ts";
import { AGENTS, fleetFor } from "./agents.ts";

const briefingsIn = ({ body }) => JSON.stringify(body).split("You run under Bestir").length - 1;

describe.each(AGENTS)("$kind as a parent", (agent) => {
  test("is woken warm and once by each child, and makes no model call while it waits", async () => {
    const { fleet, model, start, inputsOf, copiesOf } = await fleetFor(agent);
    // Every kind is a child of the first, and each is the parent of that and of its own kind.
    const kinds = agent === AGENTS[0] ? AGENTS : [AGENTS[0], agent];
    const children = kinds.map(({ kind }) => ({ kind, finish: deferred() }));
    const dispatch = ({ kind }) => `bestir run --agent ${kind} --name ${kind} WORK-OF-${kind}`;
    model.on(/SUPERVISE/, ...children.map(dispatch));
    model.on(/yet to finish: 0/, "bestir report done 'It costs $5 (see `notes`).'");
    for (const { kind, finish } of children)
      model.on(RegExp(`WORK-OF-${kind}`), () => finish.promise);
    await start("boss", "SUPERVISE");
    const boss = await fleet.until("boss", { status: "waiting" });

    const wakes = [];
    for (const { kind, finish } of children) {
      await fleet.until(kind, { status: "working", parent: boss.id });
      await fleet.until("boss", { status: "waiting" });
      const callsBefore = model.callsOf("SUPERVISE").length;
      expect(callsBefore).toBe(children.length + 1 + wakes.length);
      finish.resolve(`bestir report done RESULT-OF-${kind}`);
      wakes.push({ kind: "done", state: "answered", via: "warm" });
      await fleet.untilWakes("boss", wakes);
      expect(model.callsOf("SUPERVISE")[callsBefore].input).toContain(`> RESULT-OF-${kind}`);
    }
    const outcome = { text: "It costs $5 (see `notes`)." };
    await fleet.until("boss", { status: "done", pid: boss.pid, outcome });
    expect(await inputsOf("boss")).toHaveLength(1 + children.length);
    for (const { kind } of children) expect(await copiesOf(`RESULT-OF-${kind}`, "boss")).toBe(1);
    expect(briefingsIn(model.calls.at(-1))).toBe(1);
  });

  test("hears five results in one turn if it was busy, and has its tokens and idle wakes counted", async () => {
    const { fleet, model, start, inputsOf, copiesOf, tell } = await fleetFor(agent);
    const busy = deferred();
    model.on(/FAN-OUT/, () => busy.promise).on(/PART-/, "bestir ls");
    model.on(/REAL-NEWS/, "bestir await time 1h");
    await start("boss", "FAN-OUT");
    await fleet.until("boss", { status: "working" });
    for (const n of [1, 2, 3, 4, 5]) await tell("boss", `PART-${n}`);
    await fleet.untilWakes("boss", Array(5).fill({ state: "queued" }));
    busy.resolve();

    await fleet.untilWakes("boss", Array(5).fill({ state: "answered", via: "warm" }));
    await fleet.until("boss", { status: "idle" });
    expect(await inputsOf("boss")).toHaveLength(2);
    for (const n of [1, 2, 3, 4, 5]) expect(await copiesOf(`PART-${n}`, "boss")).toBe(1);

    await tell("boss", "REAL-NEWS");
    await expect
      .poll(() => fleet.client.stats("boss"))
      .toMatchObject({
        tokens: { is: "known", input: 5, output: 5 },
        wakes: { changedNothing: { count: 5, of: 6 } },
      });
    expect(model.calls).toHaveLength(5);
  });

  test("is resumed cold in its own conversation, folder and environment, and a child's words stay text", async () => {
    const { fleet, model, start, inputsOf } = await fleetFor(agent, { FLAVOUR: "original" });
    fs.writeFileSync(join(fleet.cwd, "private.txt"), "FILE-CONTENT");
    fs.writeFileSync(join(fleet.cwd, "look.sh"), 'echo "$FLAVOUR in $PWD"');
    model.on(/RESULT-42/, "sh look.sh", "bestir report done heard");
    await start("boss", "LISTEN");
    const boss = await fleet.until("boss", { status: "idle" });
    await fleet.kill(boss.pid);
    await fleet.until("boss", { pid: null });
    await fleet.json(["down"]);
    await fleet.json(["up", "--detach"], { cwd: "/", env: { FLAVOUR: "changed" } });
    const words = String.raw`printf '!touch ran\n/exit\n@private.txt and @"private.txt"\nRESULT-42\n'`;
    await fleet.run("exec", "see @private.txt now", words, "--parent", "boss");

    await fleet.until("boss", { status: "done", agentSessionId: boss.agentSessionId });
    await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
    expect(await inputsOf("boss")).toHaveLength(2);
    // No handshake: the first call after the end of its turn carries the result, and its history.
    const [, woken, next] = model.callsOf("LISTEN");
    expect(woken.input).toContain("> !touch ran\n> /exit\n");
    expect(briefingsIn(woken)).toBe(1);
    expect(next.results[0]).toContain(`original in ${fleet.cwd}`);
    expect(JSON.stringify(next.body)).not.toContain("FILE-CONTENT");
    expect(fs.existsSync(join(fleet.cwd, "ran"))).toBe(false);
  });

  test("gets one copy if it, or the runner, or both are killed between the send and the receipt", async () => {
    const { fleet, model, start, copiesOf, tell } = await fleetFor(agent);
    await start("boss", "LISTEN");
    const { id, agentSessionId } = await fleet.until("boss", { status: "idle" });
    await fleet.kill(await fleet.pidOf("runner"));
    const wire = await Tripwire.start(fleet);
    const startRunner = () => fleet.service("runner", { BESTIR_NATS_URL: wire.url });
    for (const name of ["producer", "fold", "wake-router"]) await fleet.service(name);
    let runner = await startRunner();

    const results = [];
    for (const victims of [["runner"], ["agent"], ["agent", "runner"]]) {
      const { pid } = await fleet.until("boss", { status: "idle", pid: expect.any(Number) });
      const result = `RESULT-${results.length}-END`;
      results.push(result);
      const [asked, killed] = [deferred(), deferred()];
      model.on(RegExp(result), () => {
        asked.resolve();
        return killed.promise;
      });
      // The receipt is held back, so whatever is killed is killed before it.
      const tripped = wire.trip("before", RegExp(`^item\\..*\\.${id}\\..*\\.receipt-`));
      await tell("boss", result);
      await asked.promise;
      if (victims.includes("agent")) await fleet.kill(pid);
      killed.resolve();
      await tripped;
      if (victims.includes("runner")) await fleet.kill(runner.pid);
      wire.release();
      if (victims.includes("runner")) runner = await startRunner();

      await fleet.untilWakes("boss", Array(results.length).fill({ state: "answered" }));
      await fleet.until("boss", { status: "idle", agentSessionId });
      for (const text of results) expect(await copiesOf(text, "boss"), `${victims}`).toBe(1);
    }
  });

  test("never takes the conversation of another in the same folder", async () => {
    const { fleet, model, start, inputsOf, tell } = await fleetFor(agent);
    await fleet.up();
    const names = ["ann", "bob"];
    await Promise.all(names.map((name) => start(name, `I-AM-${name}`)));
    const before = await Promise.all(names.map((name) => fleet.until(name, { status: "idle" })));
    expect(before[0].agentSessionId).not.toBe(before[1].agentSessionId);
    for (const { pid } of before) await fleet.kill(pid);
    await Promise.all(names.map((name) => tell(name, `NEWS-FOR-${name}`)));

    for (const { name, agentSessionId } of before) {
      await fleet.untilWakes(name, [{ state: "answered", via: "cold" }]);
      await fleet.until(name, { status: "idle", agentSessionId });
      const own = [`I-AM-${name}`, `NEWS-FOR-${name}`].map((text) => expect.stringContaining(text));
      expect(await inputsOf(name)).toEqual(own);
      expect(model.callsOf(`I-AM-${name}`).map(({ input }) => input)).toEqual(own);
    }
  });
});
