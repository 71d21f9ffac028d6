import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";
import { GIT_IDENTITY, makeRepository } from "../support/repository.ts";
import { git, writeHomeFile } from "../support/terminals.ts";
import { fleetFor, wrap } from "./agents.ts";
import { copilot, filesIn, gemini, qwen } from "./harness/acp.ts";

const lastRequest = (model) => JSON.stringify(model.calls.at(-1).body);

async function nextApproval(fleet) {
  await expect.poll(() => fleet.client.inbox()).toMatchObject([{ approval: "permission" }]);
  return (await fleet.client.inbox())[0];
}

test.each([gemini, copilot])(
  "$kind shows its edit for approval, is told something before it may finish, and leaves a log and a cost",
  async (agent) => {
    const { fleet, model, start, copiesOf } = await fleetFor(agent);
    const notes = join(fleet.cwd, "notes.txt");
    model
      .on(/USE-SQLITE/, "bestir report done - <<'EOF'\nIt is $5.\nEOF")
      .on(/THE-TASK/, agent.edit(notes, "A-NEW-LINE"), "bestir report done early", {
        text: "I will wait.",
      });
    await start("worker", "THE-TASK");
    const edit = await nextApproval(fleet);
    expect(edit.text).toMatch(/^Edit .*notes\.txt:\n.*\n\+A-NEW-LINE/s);
    expect((await fleet.client.cost("worker")).own).toMatchObject({
      costUsd: null,
      uncountedTurns: 1,
    });
    await fleet.client.tell("worker", "USE-SQLITE");
    await fleet.client.answer(edit.id, "allow");

    await fleet.until("worker", { status: "done", outcome: { text: "It is $5." } });
    expect(fs.readFileSync(notes, "utf8")).toBe("A-NEW-LINE\n");
    expect(await copiesOf("USE-SQLITE", "worker")).toBe(1);
    await expect.poll(async () => (await fleet.client.log("worker")).ended).toBe(true);
    expect((await fleet.client.log("worker")).rows).toMatchObject([
      { kind: "prompt", text: expect.stringMatching(/^\[bestir item .*\nTHE-TASK$/) },
      { kind: "tool", tool: "edit", text: expect.stringContaining("notes.txt") },
      { kind: "tool", tool: "execute", text: "bestir report done early" },
      { kind: "reply", text: "I will wait." },
      { kind: "wake", text: expect.stringContaining("USE-SQLITE") },
      { kind: "tool" },
      { kind: "reply" },
    ]);
    const { tokens, cost } = await fleet.client.stats("worker");
    expect(tokens).toMatchObject({ input: model.calls.length, output: model.calls.length });
    if (agent === gemini) expect(cost.costUsd, "from the list").toBeCloseTo(5 * 11.25e-6, 9);
  },
);

test("a Gemini CLI does not start while another in its folder has a conversation with no prompt", async () => {
  const { fleet, start } = await fleetFor(gemini);
  wrap(fleet, "gemini", 'ls "$BESTIR_MAILBOX"/../*/status.json 2>/dev/null | wc -l >>open-before');
  await fleet.up();
  await Promise.all(["ann", "bob"].map((name) => start(name, "Hello.")));
  for (const name of ["ann", "bob"]) await fleet.until(name, { status: "idle" });
  expect(fleet.read("open-before").match(/\d+/g)).toEqual(["0", "1"]);
});

test("a wake that Gemini CLI has stored, and not begun to answer, is found in its history after a kill", async () => {
  const { fleet, model, start, tell, copiesOf, inputsOf } = await fleetFor(gemini);
  const stored = deferred();
  // With no thought either, nothing shows that the agent has it.
  model.on(/RESULT-2/).on(/RESULT-1/, stored.promise);
  await start("boss", "LISTEN");
  const { pid } = await fleet.until("boss", { status: "idle" });
  await tell("boss", "RESULT-1");
  await expect.poll(() => model.calls.at(-1).input).toContain("RESULT-1");
  await tell("boss", "RESULT-2");
  await fleet.untilWakes("boss", [{ state: "queued" }, { state: "queued" }]);
  await fleet.kill(pid);

  await fleet.untilWakes("boss", Array(2).fill({ state: "answered", via: "cold" }));
  expect(await inputsOf("boss")).toHaveLength(3);
  for (const n of [1, 2]) expect(await copiesOf(`RESULT-${n}`, "boss")).toBe(1);
});

test("Qwen Code works as a profile's command too, writes no rule, and is never resumed blank", async () => {
  const { fleet, model, tell } = await fleetFor(qwen);
  qwen.setUp(fleet, model);
  await fleet.up();
  fs.writeFileSync(
    fleet.home.settings,
    '[profiles.mine]\nagent = "acp"\ncommand = ["qwen", "--acp"]',
  );
  model
    .on(/NOT-THAT/, { text: "Very well." })
    .on(/THE-TASK/, "touch made", "touch never")
    .on(/RESULT-1/, "bestir report done heard");
  await fleet.run("qwen", "named", "THE-TASK");
  await fleet.client.answer((await nextApproval(fleet)).id, "allow-session");
  await expect.poll(() => fs.existsSync(join(fleet.cwd, "made"))).toBe(true);
  await fleet.client.answer((await nextApproval(fleet)).id, "deny", { reason: "NOT-THAT" });
  await expect.poll(() => lastRequest(model)).toContain("NOT-THAT");
  const named = await fleet.until("named", { status: "idle" });
  expect(fs.readdirSync(fleet.cwd)).toEqual(["made"]);
  expect(fs.readFileSync(join(fleet.env.HOME, ".qwen/settings.json"), "utf8")).not.toMatch(/touch/);
  const calls = model.calls.length;
  expect((await fleet.client.stats("named")).tokens).toMatchObject({ input: calls });

  await fleet.run("mine", "other", "LISTEN");
  const other = await fleet.until("other", { status: "idle", agent: "acp" });
  for (const path of filesIn(join(fleet.env.HOME, ".qwen"), RegExp(named.agentSessionId)))
    fs.rmSync(path, { recursive: true, force: true });
  for (const { pid } of [named, other]) await fleet.kill(pid);
  await tell("other", "RESULT-1");
  await fleet.until("other", { status: "done", agentSessionId: other.agentSessionId });
  expect(model.calls.at(-1).inputs.join()).toContain("LISTEN");
  const { wake } = await fleet.client.tell("named", "RESULT-2");
  await expect
    .poll(async () => JSON.stringify(await fleet.client.why(wake)))
    .toContain("would go on with an empty one");
  expect(model.calls.filter(({ input }) => input.includes("RESULT-2"))).toEqual([]);
});

test("one that is not logged in, or cannot load a conversation, says so as it is launched", async () => {
  const { fleet, model } = await fleetFor(copilot);
  await fleet.up();
  const failure = async (...flags) => {
    const id = await fleet.run("copilot", "worker", "THE-TASK", ...flags);
    return (await fleet.until(id, { status: "failed" })).outcome.text.replace(/\s+/g, " ");
  };
  const noLogin = ["OFFLINE", "PROVIDER_BASE_URL"].flatMap((name) => ["--env", `COPILOT_${name}=`]);
  expect(await failure(...noLogin)).toContain("Run `copilot login`.");

  wrap(fleet, "copilot", "", `"$@" | sed -u 's/"loadSession":true/"loadSession":false/'`);
  expect(await failure()).toContain("cannot load a conversation");
  const { stderr } = await fleet.bestir(["run", "--agent", "acp", "THE-TASK"]);
  expect(stderr).toContain('agent = "acp" and command');
  expect(model.calls).toEqual([]);
});

test("a typed line is no answer to a request, and Ctrl-D quits", async () => {
  const { fleet, model, start } = await fleetFor(copilot);
  model.on(/yes please/).on(/THE-TASK/, "bestir ls; touch made");
  await start("worker", "THE-TASK");
  const me = person(fleet, ["attach", "worker"]);
  await me.sees("Type allow");
  me.press("yes please\r");
  await me.sees("when this turn has ended");
  me.press("deny TOO-RISKY\r");
  await expect.poll(() => model.calls.at(-1).input).toMatch(/yes please\n.*TOO-RISKY/);
  await fleet.until("worker", { status: "idle" });
  expect(fs.existsSync(join(fleet.cwd, "made"))).toBe(false);
  me.press("\x04");
  await fleet.until("worker", { status: "blocked", pid: null });
});

test("a repository's timeout denies, and a tree fails once it has cost its limit", async () => {
  const { fleet, model, start } = await fleetFor(copilot, { BESTIR_TOKEN_POLL: "200ms" });
  await fleet.up();
  git(fleet, fleet.cwd, "init");
  fs.writeFileSync(join(fleet.cwd, ".bestir.toml"), 'permission_timeout = "1s"');
  fs.writeFileSync(fleet.home.settings, "[prices.first]\ninput = 1e6\noutput = 0");
  model.on(/THE-TASK/, "touch never");
  await start("worker", "THE-TASK", "--max-cost", "1.50");
  await fleet.until("worker", { status: "failed", outcome: { limit: "cost" } });
  expect(model.calls.at(-1).input).toContain("Nobody answered within 1s");
  expect(fs.existsSync(join(fleet.cwd, "never"))).toBe(false);
});

test("Gemini CLI, set up by a .env file alone, lands a plan's task through Copilot CLI's refusal", async () => {
  const { fleet, model } = await fleetFor(gemini, { ...GIT_IDENTITY, BESTIR_PARK_AFTER: "1s" });
  const sh = makeRepository(fleet.cwd, fleet.env);
  const path = join(fleet.env.HOME, ".gemini/settings.json");
  const settings = JSON.stringify({ ...JSON.parse(fs.readFileSync(path, "utf8")), security: {} });
  fs.writeFileSync(path, settings);
  const names = ["GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"];
  writeHomeFile(
    fleet,
    ".gemini/.env",
    names.map((name) => `${name}=${fleet.env[name]}`).join("\n"),
  );
  writeHomeFile(
    fleet,
    ".gemini/trustedFolders.json",
    JSON.stringify({ [fleet.folder]: "TRUST_FOLDER" }),
  );
  for (const name of names) delete fleet.env[name];
  const parked = deferred();
  const verdicts = ["failed SAY-FINAL", "done good"];
  const write = (word) => [`sh -c 'echo ${word} | tee src/file'`, `bestir report done ${word}`];
  model
    .on(/Review a change/, () => parked.promise.then(() => `bestir report ${verdicts.shift()}`))
    .on(/SAY-FINAL/, ...write("final"))
    .on(/THE-TASK/, ...write("draft"));
  const input =
    "agent: gemini\nargs: --yolo\nland: main\ncheck: review:copilot\n\n## author\nTHE-TASK\n";
  await fleet.json(["plan", "-", "--name", "night"], { input });

  await expect.poll(() => model.callsOf("Review a change")).toHaveLength(1);
  await fleet.until("author", { pid: null });
  parked.resolve();
  await expect.poll(() => verdicts).toEqual([]);
  await fleet.until("night", { status: "done" });
  expect(sh("git show main:src/file")).toBe("final");
  const { costUsd, cost } = await fleet.json(["show", "night"]);
  expect([costUsd, cost.tree.models.map((one) => one.model)]).toEqual([
    null,
    ["gemini-2.5-pro", "first"],
  ]);
  expect(cost.tree.atLeastUsd).toBeGreaterThan(0);
  expect(await fleet.client.wakes("author")).toContainEqual(
    expect.objectContaining({ state: "answered", via: "cold" }),
  );
  expect(fs.readFileSync(path, "utf8")).toBe(settings);
});
