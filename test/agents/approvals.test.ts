import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { deferred } from "../support/model.ts";
import { person } from "../support/person.ts";
import { AGENTS, fleetFor, TERMINAL_AGENTS } from "./agents.ts";
import { claude } from "./harness/claude.ts";

/** Waits for the inbox to hold one entry, with these words, and gives it. */
async function asked(fleet, words) {
  const entry = {
    kind: "dialog",
    text: expect.stringContaining(words),
    approval: expect.any(String),
  };
  await expect.poll(() => fleet.client.inbox()).toMatchObject([entry]);
  return (await fleet.client.inbox())[0];
}

const lastRequest = (model) => JSON.stringify(model.calls.at(-1).body);

/** The files in which an agent could store a rule, with what they hold. */
function settingsFiles({ env, cwd }) {
  const paths = [
    ".claude/settings.json",
    ".codex/rules/default.rules",
    ".config/opencode/opencode.json",
    ".copilot/permissions-config.json",
    ".gemini/settings.json",
    ".gemini/policies/auto-saved.toml",
  ]
    .map((name) => join(env.HOME, name))
    .concat(join(cwd, ".claude/settings.local.json"), join(cwd, "opencode.json"));
  return paths.filter(fs.existsSync).map((path) => [path, fs.readFileSync(path, "utf8")]);
}

describe.each(AGENTS)("$kind asks for approval", (agent) => {
  const run = agent.permission.step;

  test("in the inbox, where the first answer wins, through a killed stack and a resume", async () => {
    const { fleet, model, start, tell } = await fleetFor(agent);
    const settings = settingsFiles(fleet);
    const has = (name) => fs.existsSync(join(fleet.cwd, name));
    const make = (name) => run(`perl -e 'open F, ">${name}"'`);
    model.script(
      "THE-TASK",
      make("denied"),
      // Gemini CLI goes on with its turn after a denial, and gets the reason once that has ended.
      ...(agent.kind === "gemini" ? [{ text: "I will not." }] : []),
      ...["allowed", "typed", "often", "often", "killed", "often"].map(make),
      { text: "Resting." },
      "bestir report done ok",
    );
    await fleet.run("scripted", "boss", "$ bestir await time 1h\nwait 9");
    await start("worker", "THE-TASK", "--parent", "boss");

    const first = await asked(fleet, ">denied");
    expect(first).toMatchObject({
      approval: "permission",
      choices: ["allow", "allow-session", "deny"],
    });
    await fleet.until("worker", {
      status: "blocked",
      summary: expect.stringContaining(">denied"),
    });
    await tell("worker", "RESULT-42");
    await fleet.json(["answer", first.id, "deny", "--reason", "USE-THE-CACHE"]);

    const second = await asked(fleet, ">allowed");
    expect(lastRequest(model)).toContain("USE-THE-CACHE");
    await expect(fleet.client.answer(first.id, "allow")).rejects.toThrow('answered "deny"');
    await expect(fleet.client.answer("worker", "allow")).rejects.toThrow(second.id);
    for (const service of ["runner", "nats"]) await fleet.kill(await fleet.pidOf(service));
    await fleet.up();
    expect(await asked(fleet, ">allowed")).toEqual(second);
    await fleet.client.answer(second.id, "allow");

    const third = await asked(fleet, ">typed");
    const me = person(fleet, ["attach", "worker"]);
    await me.sees(agent.permission.shown);
    await me.sees(">typed");
    me.press(agent.permission.allow);
    const fourth = await asked(fleet, ">often");
    await me.detach();
    await expect(fleet.client.answer(third.id, "deny")).rejects.toThrow("in the terminal");
    await fleet.client.answer(fourth.id, "allow-session");

    // Their "always" takes in every `perl`.
    if (!["opencode", "gemini"].includes(agent.kind)) {
      const fifth = await asked(fleet, ">killed");
      fs.rmSync(join(fleet.cwd, "often"));
      await fleet.kill((await fleet.client.show("worker")).pid);
      await expect.poll(() => has("often")).toBe(true);
      await expect(fleet.client.answer(fifth.id, "allow")).rejects.toThrow("its process ended");
      expect(has("killed")).toBe(false);
    }
    // Only an agent that has had no pause yet still has the child's result to wake it.
    const { status } = await fleet.until("worker", { status: expect.stringMatching(/idle|done/) });
    if (status === "idle") await fleet.client.tell("worker", "Finish.");
    await fleet.until("worker", { status: "done" });

    expect(["denied", "allowed", "typed"].map(has)).toEqual([false, true, true]);
    await fleet.untilWakes("boss", [{ kind: "done" }]);
    const fates = (await fleet.client.why("worker")).trail.filter(({ step }) => step === "closed");
    expect(fates.slice(0, 4).map(({ detail }) => detail.replace(/^\S+ /, ""))).toEqual([
      'answered "deny" by the user: USE-THE-CACHE',
      'answered "allow" by the user',
      "dealt with in the terminal",
      'answered "allow-session" by the user',
    ]);
    expect(settingsFiles(fleet)).toEqual(settings);
  });
});

describe.each(TERMINAL_AGENTS)("$kind asks for approval", (agent) => {
  const run = agent.permission.step;

  test("for an edit, a question and a subagent's command, and is denied at a timeout", async () => {
    const { fleet, model } = await fleetFor(agent);
    const outside = join(fleet.env.HOME, "notes.txt");
    model
      .script(
        "THE-TASK",
        agent.edit(outside, "A-NEW-LINE"),
        agent.question("Which colour?", ["Red", "Teal"]),
        () => {
          model.afterAnswer = lastRequest(model);
          return agent.subagent("SUB-TASK");
        },
      )
      .script("SUB-TASK", run("touch by-helper"))
      .script("AT-NIGHT", run("touch never"), { text: "FAILED: not allowed" });
    const args = [...agent.args, ...(agent.questionArgs ?? [])];
    await fleet.run(agent.kind, "worker", "THE-TASK", "--", ...args);

    const edit = await asked(fleet, "A-NEW-LINE");
    expect(edit.text).toContain("notes.txt");
    await fleet.client.answer(edit.id, "allow");
    const question = await asked(fleet, "Which colour?");
    expect(fs.readFileSync(outside, "utf8")).toBe("A-NEW-LINE\n");
    expect(question).toMatchObject({ approval: "question", choices: ["Red", "Teal"] });
    await fleet.client.answer(question.id, "MAUVE-PLEASE");
    const helper = await asked(fleet, "touch by-helper");
    expect(model.afterAnswer).toContain("MAUVE-PLEASE");
    expect(helper.text).toContain("for a subagent");
    await fleet.client.answer(helper.id, "yes");
    await expect.poll(() => fs.existsSync(join(fleet.cwd, "by-helper"))).toBe(true);
    await fleet.client.abort("worker");

    await fleet.run(agent.kind, "night", "AT-NIGHT", "--permission-timeout", "1s", "--", ...args);
    await fleet.until("night", { status: "failed", outcome: { text: "not allowed" } });
    expect(JSON.stringify(model.callsOf("AT-NIGHT").at(-1).body)).toContain(
      "Nobody answered within 1s",
    );
    expect(fs.existsSync(join(fleet.cwd, "never"))).toBe(false);
  });
});

test("Claude Code's plan is approved from the inbox, and a person at the keys gets a subagent's dialog", async () => {
  const { fleet, model } = await fleetFor(claude);
  const later = deferred();
  const writePlan = () =>
    claude.edit(/\/[^\s"`]*plans\/[\w-]+\.md/.exec(lastRequest(model))[0], "FIRST-MEND-THE-PARSER");
  const leave = { tool: "ExitPlanMode", input: {} };
  model
    .script("THE-TASK", writePlan, leave, leave, claude.subagent("SUB-TASK"))
    .script("SUB-TASK", () => later.promise);
  await fleet.run("claude", "worker", "THE-TASK", "--", "--permission-mode", "plan");

  const plan = await asked(fleet, "FIRST-MEND-THE-PARSER");
  expect(plan).toMatchObject({ approval: "plan", choices: ["allow", "deny"] });
  await fleet.client.answer(plan.id, "deny", { reason: "ADD-TESTS" });
  await expect.poll(() => lastRequest(model)).toContain("ADD-TESTS");
  await fleet.client.answer((await asked(fleet, "FIRST-MEND-THE-PARSER")).id, "allow");
  await expect.poll(() => model.callsOf("SUB-TASK")).toHaveLength(1);

  const me = person(fleet, ["attach", "worker"]);
  await me.sees("That is all");
  me.press("x");
  await me.sees("❯\u00a0x");
  me.press("\x7f");
  later.resolve("python3 -c 'print(1)'");
  await me.sees(claude.permission.shown);
});
