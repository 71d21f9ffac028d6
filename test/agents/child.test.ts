import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isRunning } from "../support/fleet.ts";
import { deferred } from "../support/model.ts";
import { AGENTS, fleetFor } from "./agents.ts";

/** The agent at work below a scripted boss. `script` sets the model's rules. */
async function worker(agent, script, env = {}) {
  const parts = await fleetFor(agent, { BESTIR_GATE_DELAY: "300ms", ...env });
  const { fleet, model, start, inputsOf } = parts;
  script(model, fleet);
  // The boss has a wait of its own, so that its idleness needs no explaining.
  await fleet.run("scripted", "boss", "$ bestir await time 1h\nwait 9");
  await start("worker", "THE-TASK", "--parent", "boss");
  const kinds = [];
  /** Waits for the boss's next wake, which must be of this kind, and gives its text. */
  const heard = async (kind) => {
    kinds.push({ kind, state: "answered" });
    await fleet.untilWakes("boss", kinds);
    return fleet.turnsOf(await fleet.client.show("boss")).at(-1);
  };
  const notices = async () =>
    (await inputsOf("worker")).flatMap((text) => /notice ([a-z]+)-/.exec(text)?.[1] ?? []);
  return { ...parts, heard, notices };
}

/** Found from outside, since a command in a sandbox has another pid in its own eyes. */
function pidsOf(commandLine) {
  const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,args="], { encoding: "utf8" });
  return rows.split("\n").flatMap((row) => {
    const [, pid, args] = /^\s*(\d+) (.*)/.exec(row) ?? [];
    return args === commandLine ? [Number(pid)] : [];
  });
}

describe.each(AGENTS)("$kind as a child", (agent) => {
  test("is asked once about an unexplained stop, and may report by a marker, which is challenged if idle", async () => {
    const { fleet, model, heard, notices } = await worker(agent, (model) =>
      model
        .on(/THE-TASK/, { text: "> DONE: quoted" })
        .on(/notice gate/, { text: "Lovely weather." })
        .on(/GO-ON/, "bestir ls", { text: "- **Done:** RESULT-42" })
        .on(/ONCE-MORE/, { text: "[done] first" })
        .on(/notice challenge/, { text: "[done] second" }),
    );
    expect(await heard("blocked")).toContain("> Lovely weather.");
    await fleet.json(["send", "worker", "GO-ON"]);
    expect(await heard("done")).toContain("> RESULT-42");
    expect(model.calls, "a marker costs no turn").toHaveLength(4);
    await fleet.json(["send", "worker", "ONCE-MORE"]);
    expect(await heard("done")).toContain("> second");
    expect(await notices()).toEqual(["gate", "challenge"]);
  });

  test("is re-fired, with no wake, when its turn goes silent", async () => {
    const { heard, notices } = await worker(
      agent,
      (model) =>
        model
          .on(/notice stall/, { text: "FAILED: it hung" })
          .on(/THE-TASK/, () => deferred().promise),
      // On a busy machine, a resumed opencode is silent for many seconds before it calls the model.
      { BESTIR_STALL_AFTER: "15s" },
    );
    expect(await heard("failed")).toContain("> it hung");
    expect(new Set(await notices())).toEqual(new Set(["stall"]));
  });

  test("is resumed and told so if killed in mid-turn, without its prompt or its command again", async () => {
    const command = `sleep 600.${process.pid}`;
    const { fleet, heard, copiesOf } = await worker(agent, (model, fleet) => {
      fs.writeFileSync(join(fleet.cwd, "job.sh"), `exec ${command}`);
      model.on(/has been resumed/, "bestir report done recovered").on(/THE-TASK/, "sh job.sh");
    });
    await expect.poll(() => pidsOf(command)).toHaveLength(1);
    const [job] = pidsOf(command);
    const { pid, agentSessionId } = await fleet.until("worker", {
      status: "working",
      items: [{ delivery: "answered" }],
    });
    await fleet.kill(pid);

    expect(await heard("done")).toContain("> recovered");
    await fleet.until("worker", { agentSessionId });
    expect(await copiesOf("THE-TASK", "worker")).toBe(1);
    expect(isRunning(job)).toBe(false);
  });

  test("is nudged, and not sent a copy, when an API error leaves a turn unanswered", async () => {
    const { heard, notices, copiesOf } = await worker(
      agent,
      (model) =>
        model.on(/notice unanswered/, "bestir report done ok").on(/THE-TASK/, { status: 400 }),
      { BESTIR_PATIENCE: "3s" },
    );
    await heard("done");
    expect(await notices()).toEqual(["unanswered"]);
    expect(await copiesOf("THE-TASK", "worker")).toBe(1);
  });

  test("waits out an outage with no wake, and is blocked when its key is refused", async () => {
    const outage = { status: 503, headers: { "retry-after-ms": "1" } };
    const { fleet, heard, notices, copiesOf } = await worker(
      agent,
      (model) =>
        model
          .on(/NEW-KEY/, "bestir report done ok")
          .on(/notice reset/, { status: 401 })
          .on(/THE-TASK/, outage),
      { BESTIR_API_RETRY: "500ms" },
    );
    expect(await heard("blocked")).toContain("refuses its login or key");
    await fleet.json(["send", "worker", "NEW-KEY"]);
    await heard("done");
    expect(await notices()).toEqual(["reset"]);
    expect(await copiesOf("THE-TASK", "worker")).toBe(1);
  });

  test("is unknown, with the cause, and is sent nothing while its record is in a new form", async () => {
    const env = { BESTIR_PATIENCE: "5s" };
    const { fleet, model, start, tell, copiesOf } = await fleetFor(agent, env);
    await start("worker", "LISTEN");
    const session = await fleet.until("worker", { status: "idle" });
    const mend = agent.garble(fleet, session);
    const summary = expect.stringContaining("cannot tell what this agent has heard");
    await fleet.until("worker", { status: "unknown", summary, outcome: null });
    await tell("worker", "RESULT-42");
    await fleet.untilWakes("worker", [{ state: "queued" }]);
    expect((await fleet.client.inbox())[0].text).toContain("in a form that is not known");
    expect((await fleet.client.stats("worker")).tokens.is).toBe("unknown");
    expect(model.calls).toHaveLength(1);

    mend();
    await fleet.untilWakes("worker", [{ state: "answered", via: "warm" }]);
    await fleet.until("worker", { status: "idle", pid: session.pid });
    expect(await copiesOf("RESULT-42", "worker")).toBe(1);
    agent.garble(fleet, session);
    await fleet.json(["abort", "worker"]);
    await fleet.until("worker", { status: "aborted", pid: null });
  });

  test("gets 200 kB whole, as its prompt and as a follow-up", async () => {
    const { fleet, model } = await fleetFor(agent);
    const [first, second] = ["first", "second"].map(
      (tag) =>
        `/${tag}\t"é" $HOME\n${`${tag}: a line of the task, with a tab\t.\n`.repeat(5_500)}END`,
    );
    expect(Buffer.byteLength(first)).toBeGreaterThan(200_000);
    await fleet.json(["run", "--agent", agent.kind, "--name", "worker", "-"], { input: first });
    await fleet.json(["send", "worker", "-"], { input: second });
    await fleet.until("worker", { status: "idle", items: [{}, { delivery: "answered" }] });
    const given = model.calls.map(({ input }) =>
      [first, second].findIndex((t) => input.includes(t)),
    );
    // Copilot CLI has so much summed up, in a call of its own.
    expect(given.filter((index) => index >= 0)).toEqual([0, 1]);
  });

  test("fails at once, in its own words, over a flag that it does not know", async () => {
    const { fleet, model } = await fleetFor(agent);
    await fleet.run(agent.kind, "worker", "THE-TASK", "--", "--no-such-flag");
    const { outcome } = await fleet.until("worker", { status: "failed" });
    expect(outcome.text).toMatch(agent.badFlag ?? "--no-such-flag");
    expect(fleet.logs().match(/"launched"/g)).toHaveLength(1);
    expect(model.calls).toEqual([]);
  });
});
