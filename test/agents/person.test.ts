import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";
import { Shell } from "../support/terminals.ts";
import { AGENTS, fleetFor, KEY_GAP_MS, say, TERMINAL_AGENTS } from "./agents.ts";

describe.each(AGENTS)("$kind with a person", (agent) => {
  test("is woken warm past a half-typed line, and after an interrupted turn", async () => {
    const { fleet, model, copiesOf, tell } = await fleetFor(agent);
    model.on(/RESULT-3/).on(/RESULT-2/, () => deferred().promise);
    const me = person(fleet, ["run", "--attach", "--agent", agent.kind, "--name", "boss"]);
    await me.sees(agent.ready);
    await fleet.until("boss", { status: "idle" });
    expect(model.calls).toEqual([]);

    me.press("half a sent");
    await me.sees("half a sent");
    await tell("boss", "RESULT-1");
    await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
    await me.sees("That is all");
    await fleet.until("boss", { status: "idle" });
    await say(me, "ence of mine");
    await expect.poll(() => model.calls.at(-1).input).toContain("half a sentence of mine");
    expect(model.calls.at(-1).input).not.toContain("RESULT-1");

    await tell("boss", "RESULT-2");
    await expect.poll(() => model.calls.at(-1).input).toContain("RESULT-2");
    await fleet.until("boss", { status: "working" });
    await me.sees(agent.interrupt.shown);
    for (const key of agent.interrupt.keys) {
      me.press(key);
      await sleep(KEY_GAP_MS);
    }
    await fleet.until("boss", { status: "idle" });
    await tell("boss", "RESULT-3");
    await fleet.untilWakes("boss", [{}, {}, { state: "answered", via: "warm" }]);
    for (const n of [1, 2, 3]) expect(await copiesOf(`RESULT-${n}`, "boss")).toBe(1);
  });
});

describe.each(TERMINAL_AGENTS)("$kind in its own interface", (agent) => {
  test("follows a new conversation, warm and cold, and is blocked if quit before it reports", async () => {
    const { fleet, start, copiesOf, tell } = await fleetFor(agent);
    await start("boss", "LISTEN");
    const old = await fleet.until("boss", { status: "idle" });
    const me = person(fleet, ["attach", "boss"]);
    await me.sees("That is all");
    await say(me, agent.newConversation);
    await expect.poll(me.text).not.toContain(agent.newConversation);
    await say(me, "a fresh start");
    const renewed = { agentSessionId: expect.not.stringMatching(old.agentSessionId) };
    await fleet.until("boss", { ...renewed, status: "idle" });

    await tell("boss", "RESULT-1");
    await fleet.untilWakes("boss", [{ state: "answered", via: "warm" }]);
    await fleet.until("boss", { status: "idle" });
    await say(me, agent.quit);
    await fleet.until("boss", { status: "blocked", pid: null });
    await tell("boss", "RESULT-2");
    await fleet.untilWakes("boss", [{}, { state: "answered", via: "cold" }]);
    expect(await copiesOf("> RESULT-", "boss")).toBe(2);
    expect((await agent.inputsOf(fleet, old)).join()).not.toContain("RESULT-");
  });

  test("started by hand twice in one folder, each is followed, kept from keystrokes and resumed as itself", async () => {
    const { fleet, model } = await fleetFor(agent);
    await fleet.up();
    const thought = deferred();
    model.on(/PROMPT-A/, () => thought.promise);
    const shells = await Promise.all([Shell.open(fleet), Shell.open(fleet)]);
    const [a, b] = shells;
    const { kind } = agent;
    await a.type(agent.launchLine("PROMPT-A"));
    // An agent's first start in a home makes its stores, and not every agent can share that work.
    await a.shows({ agent: { kind, state: "thinking" } });
    await b.type(agent.launchLine("PROMPT-B"));

    thought.resolve(agent.permission.step("touch made"));
    await a.shows({ agent: { state: "awaiting_user", dialog: "permission prompt" } });
    await expect(a.type("hello")).rejects.toThrow("A dialog is open there (permission prompt)");
    await a.prints(agent.permission.shown);
    expect(fs.existsSync(join(fleet.cwd, "made"))).toBe(false);
    await a.type("", { force: true });

    const agents = [];
    for (const shell of shells) {
      await shell.prints("That is all");
      agents.push((await shell.shows({ agent: { kind, state: "waiting" } })).snapshot.agent);
    }
    expect(agents[0].sessionId).not.toBe(agents[1].sessionId);
    await Promise.all(shells.map((shell) => shell.sleep()));
    expect(agents.filter(({ pid }) => isRunning(pid))).toEqual([]);
    await Promise.all(shells.map((shell) => shell.wake()));
    for (const [index, prompt] of ["PROMPT-A", "PROMPT-B"].entries()) {
      const { sessionId } = agents[index];
      await shells[index].shows({ agent: { sessionId, state: "waiting" } });
      await shells[index].prints(prompt);
    }
  });
});
