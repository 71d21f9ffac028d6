import { expect, test } from "vitest";
import { claudeFleet, inputsOf } from "../support/claude.ts";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";

/** A real Claude Code worker below a scripted boss. `script` sets the model's rules. */
async function worker(script, env = {}, ...args) {
  const { fleet, model } = await claudeFleet({ BESTIR_GATE_DELAY: "300ms", ...env });
  script(model, fleet);
  // The boss has a wait of its own, so that its idleness needs no explaining.
  await fleet.run("scripted", "boss", "$ bestir await time 1h\nwait 9");
  await fleet.run("claude", "worker", "THE-TASK", "--parent", "boss", "--", ...args);
  const heard = async (...kinds) => {
    await fleet.untilWakes(
      "boss",
      kinds.map((kind) => ({ kind, state: "answered" })),
    );
    return fleet.turnsOf(await fleet.client.show("boss")).at(-1);
  };
  const notices = async () =>
    inputsOf(fleet, await fleet.client.show("worker")).flatMap(
      (text) => /notice ([a-z]+)-/.exec(text)?.[1] ?? [],
    );
  return { fleet, model, heard, notices };
}

test("a background job keeps a session from completing until it has ended", async () => {
  let gate = null;
  const { fleet, heard, notices } = await worker(
    (model, fleet) => {
      gate = fleet.gate("job");
      const input = { command: `sh -c '${gate.wait}'`, run_in_background: true };
      model.on(/THE-TASK/, { tool: "Bash", input }, { text: "DONE: too early" });
      model.on(/<task-notification>/, { text: "DONE: the job has ended" });
    },
    {},
    ...["--permission-mode", "manual", "--allowedTools", "Bash(sh *)"],
  );
  await fleet.until("worker", { status: "waiting" });
  gate.open();
  expect(await heard("done")).toContain("> the job has ended");
  expect(await notices()).toEqual([]);
});

test("a launch that is left at a dialog fails at the limit, and its process is ended", async () => {
  const { fleet } = await claudeFleet({ BESTIR_DIALOG_LIMIT: "1s" });
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("claude", "worker", "THE-TASK", "--parent", "boss", "--cwd", fleet.bin);
  const { outcome } = await fleet.until("worker", { status: "failed", pid: null });
  expect(outcome.text).toContain("Trust this folder?");
  await fleet.untilWakes("boss", [{ kind: "blocked" }, { kind: "failed", state: "answered" }]);
});

test("an idle supervisor is parked, but not under a person, and its next wake comes cold", async () => {
  const { fleet } = await claudeFleet({ BESTIR_PARK_AFTER: "1s", BESTIR_GATE_DELAY: "300ms" });
  const gate = fleet.gate("go");
  const me = person(fleet, ["run", "--attach", "--name", "watched", "LISTEN"]);
  await me.sees("That is all");
  const watched = await fleet.until("watched", { status: "idle" });
  await fleet.json(["halt", "pause"]);
  await fleet.run("claude", "boss", "LISTEN");
  await fleet.run("exec", "child", gate.wait, "--parent", "boss");
  await fleet.json(["halt", "off"]);

  await fleet.until("boss", { status: "waiting", pid: expect.any(Number) });
  const boss = await fleet.until("boss", { status: "waiting", pid: null });
  expect(isRunning(watched.pid)).toBe(true);
  gate.open();
  await fleet.untilWakes("boss", [{ state: "answered", via: "cold" }]);
  expect(inputsOf(fleet, boss)[1]).toContain("[bestir wake ");
});

test("a follow-up to a busy agent is refused, queued or forced, as asked", async () => {
  const { fleet, model, heard } = await worker((model) =>
    model.on(/FORCED/, "bestir report done forced").on(/THE-TASK/, () => deferred().promise),
  );
  const { agentSessionId } = await fleet.until("worker", { status: "working" });
  const refused = await fleet.bestir(["send", "worker", "REJECTED", "--if-busy", "reject"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("is busy") });
  await fleet.json(["send", "worker", "- QUEUED, with a dash"]);
  await fleet.json(["send", "worker", "FORCED", "--if-busy", "force"]);

  expect(await heard("done")).toContain("> forced");
  const items = ["superseded", "superseded", "done"].map((kind) => ({ outcome: { kind } }));
  await fleet.until("worker", { items, agentSessionId });
  expect(JSON.stringify(model.calls.at(-1).body)).not.toMatch(/REJECTED|QUEUED/);
});
