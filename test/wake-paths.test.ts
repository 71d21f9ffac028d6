import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Fleet, isRunning } from "./support/fleet.ts";

const lastTurn = async (fleet, id) => fleet.turnsOf(await fleet.client.show(id)).at(-1);
const as = (session) => ({ env: { BESTIR_SESSION: session } });

test("done --detach is accepted with a child at work, which runs on unheard", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("go");
  const script = `dispatch child exec\n  ${gate.wait}\n$ bestir report complete --detach "-Very much so"\nstop`;
  await fleet.run("scripted", "boss", script);
  await fleet.until("boss", { outcome: { kind: "done", text: "-Very much so" } });
  await fleet.json(["send", "boss", "Again."]);
  await fleet.until("boss", { outcome: { kind: "done", text: "Again." } });
  gate.open();
  await fleet.untilWakes("boss", [{ state: "suppressed", reason: "the child was detached" }]);
});

describe("pending", () => {
  test("from the leaf of three levels, ten times, makes no turn above its parent", async () => {
    const fleet = new Fleet({ BESTIR_GATE_DELAY: "100ms" });
    const everything = ["--subscribe", "everything"];
    await fleet.up();
    await fleet.json(["halt", "pause"]);
    await fleet.run("scripted", "top", "wait 99");
    const relaying = "wait\nreport pending Still waiting on the leaf.\n".repeat(10);
    await fleet.run("scripted", "middle", `${relaying}wait 99`, "--parent", "top", ...everything);
    const leaf = await fleet.run("exec", "leaf", "sleep 600", "--parent", "middle", ...everything);
    await fleet.json(["halt", "off"]);
    await fleet.until(leaf, { status: "working" });

    for (const [index, word] of [..."abcdefghij"].entries()) {
      await fleet.json(["report", "pending", `Step ${word}`], as(leaf));
      await fleet.untilWakes("middle", Array(index + 1).fill({ state: "answered" }));
    }
    await fleet.untilWakes("top", Array(10).fill({ state: "suppressed" }));
    expect(fleet.turnsOf(await fleet.client.show("top"))).toHaveLength(1);
    expect((await fleet.json(["why", "middle"])).conclusion).toContain("only waiting on its own");
  });

  test("that is still undelivered is superseded by the outcome", async () => {
    const fleet = new Fleet();
    const busy = fleet.gate("busy");
    await fleet.run("scripted", "boss", `$ ${busy.wait}\nwait 9`);
    await fleet.until("boss", { status: "working" });
    const flags = ["--parent", "boss", "--subscribe", "everything"];
    await fleet.run(
      "scripted",
      "child",
      "report pending HALF-WAY\nreport done Finished.",
      ...flags,
    );
    await fleet.untilWakes("boss", [{ kind: "pending", state: "suppressed" }, { state: "queued" }]);
    expect((await fleet.json(["why", "child"])).conclusion).toContain("when the turn ends");
    busy.open();
    await fleet.untilWakes("boss", [{}, { state: "answered" }]);
    expect(await lastTurn(fleet, "boss")).not.toContain("HALF-WAY");

    const { trail } = await fleet.json(["why", "child"]);
    const steps = trail.map(({ step }) => step).join(" ");
    expect(steps).toMatch(/reported .*reported .*decided .*minted sent recorded answered$/);
  });
});

describe("halt", () => {
  test("pause holds new sessions, lets follow-ups and wakes flow, and outlasts a restart", async () => {
    const fleet = new Fleet();
    await fleet.run("scripted", "boss", "wait 9");
    await fleet.until(await fleet.run("scripted", "child", "stop", "--parent", "boss"), {
      status: "idle",
    });
    await fleet.json(["halt", "pause"]);
    expect(await fleet.json(["run", "--agent", "exec", "--name", "new", "true"])).toMatchObject({
      held: true,
    });
    await fleet.json(["down"]);
    await fleet.up();

    await fleet.json(["send", "child", "Finish."]);
    await fleet.untilWakes("boss", [{ kind: "done", state: "answered" }]);
    expect(await fleet.json(["why", "new"])).toMatchObject({
      status: "queued",
      remedy: "bestir halt off",
    });
    await fleet.json(["halt", "off"]);
    await fleet.until("new", { status: "done" });
  });

  test("stop aborts what runs, keeps what has finished, and holds the rest", async () => {
    const fleet = new Fleet();
    await fleet.run("scripted", "finished", "Done.");
    await fleet.until("finished", { status: "done" });
    await fleet.run("scripted", "boss", "dispatch job exec\n  sleep 600\nwait");
    const boss = await fleet.until("boss", { status: "waiting" });
    const job = await fleet.until("job", { status: "working" });
    expect((await fleet.bestir(["halt", "stop"], as(boss.id))).stderr).toContain("Only a person");

    expect(await fleet.json(["halt", "stop"])).toEqual({
      mode: "stop",
      aborted: [boss.id, job.id],
    });
    await expect.poll(() => [boss.pid, job.pid].some(isRunning)).toBe(false);
    await fleet.untilWakes("boss", [{ kind: "aborted", state: "suppressed" }]);
    await fleet.json(["send", "finished", "Later."]);
    const items = [{ outcome: { kind: "done" } }, { delivery: "queued" }];
    expect(await fleet.json(["show", "finished"])).toMatchObject({ status: "queued", items });
    await fleet.json(["halt", "off"]);
    await fleet.until("finished", { outcome: { text: "Later." } });
  });
});

describe("grants", () => {
  test("a session's credential speaks for no other session, and for no person", async () => {
    const fleet = new Fleet();
    const other = await fleet.run("exec", "other", "sleep 600");
    await fleet.until(other, { status: "working" });
    const tries = [
      `BESTIR_SESSION=${other} bestir report done`,
      `BESTIR_SESSION=${other} BESTIR_CREDENTIAL=${other}.guess bestir report done`,
      "BESTIR_SESSION= bestir abort other",
      "bestir run --agent exec --parent other true",
      "bestir send other true",
    ];
    await fleet.run("exec", "nosy", tries.join("\n"));
    const { outcome } = await fleet.until("nosy", { status: "failed" });
    const refusals = [
      /cannot speak for another/,
      /not issued/,
      /not below/,
      /only below itself/,
      /not below/,
    ];
    expect(outcome.text.split("\n")).toEqual(
      refusals.map((pattern) => expect.stringMatching(pattern)),
    );
    expect(await fleet.client.list()).toMatchObject([{ status: "working" }, {}]);
  });

  test("depth only narrows, and a refusal is one notice to the parent however often it is met", async () => {
    const fleet = new Fleet();
    const attempt = "$ bestir run --agent exec true";
    fs.writeFileSync(join(fleet.cwd, "child.txt"), `${attempt}\n${attempt}\nreport blocked Stuck.`);
    const script =
      "$ bestir run --agent scripted --name child --max-depth 5 --file child.txt\nwait 9";
    await fleet.run("scripted", "boss", script, "--max-depth", "1");
    await fleet.untilWakes(
      "boss",
      ["notice", "blocked"].map((kind) => ({ kind, state: "answered" })),
    );
    expect(fleet.turnsOf(await fleet.client.show("boss"))[1]).toContain("may not dispatch");
    expect(await fleet.client.list()).toHaveLength(2);
  });

  test.each([
    ["--max-children", /limit of 3 unfinished children/],
    ["--max-sessions", /limit of 3 sessions/],
  ])("%s holds when eight dispatches come at once", async (flag, refusal) => {
    const fleet = new Fleet();
    const boss = await fleet.run("scripted", "boss", "wait 9", flag, "3");
    const runs = Array.from({ length: 8 }, () =>
      fleet.bestir(["run", "--agent", "exec", "sleep 600"], as(boss)),
    );
    const refused = (await Promise.all(runs)).filter(({ code }) => code !== 0);
    expect(refused).toMatchObject(Array(5).fill({ stderr: expect.stringMatching(refusal) }));
    expect(await fleet.client.list()).toHaveLength(4);
  });

  test("a dispatch that finds no runner is tried again, and refused to nobody", async () => {
    const fleet = new Fleet();
    await fleet.up();
    await fleet.kill(await fleet.pidOf("runner"));
    await fleet.service("wake-router");
    const runner = await fleet.service("runner");
    runner.kill("SIGSTOP");
    const bus = await fleet.bus();
    let asked = 0;
    // The first question has gone unanswered by the time of the second.
    bus.listen("host.*.preflight", () => ++asked === 2 && runner.kill("SIGCONT"));
    await bus.nats.flush();
    const started = fleet.client.run({ agent: "exec", prompt: "true", cwd: fleet.cwd });
    await fleet.until((await started).id, { status: "done" });
  });
});

test("an agent that stays silent is re-fired three times with no wake, and then fails with one", async () => {
  const fleet = new Fleet({ BESTIR_STALL_AFTER: "700ms" });
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("scripted", "stuck", "$ sleep 600", "--parent", "boss");
  const stuck = await fleet.until("stuck", { status: "failed", pid: null });
  await fleet.untilWakes("boss", [{ kind: "failed", state: "answered" }]);
  expect(fleet.turnsOf(stuck).filter((turn) => turn.includes("notice stall"))).toHaveLength(3);
});

test("a supervisor whose last child skips is not left asleep", async () => {
  const fleet = new Fleet({ BESTIR_GATE_DELAY: "100ms", BESTIR_PARK_AFTER: "200ms" });
  const gate = fleet.gate("go");
  await fleet.run(
    "scripted",
    "boss",
    `dispatch child\n  $ ${gate.wait}\n  report skipped\nstop\nAsked.`,
  );
  await fleet.until("boss", { status: "waiting", pid: null });
  gate.open();
  await fleet.until("boss", { status: "done" });
  expect(await lastTurn(fleet, "boss")).toContain("notice gate");
});

test("parking spares a daemon that the agent left running, and an ending does not", async () => {
  const fleet = new Fleet({ BESTIR_PARK_AFTER: "200ms", BESTIR_GATE_DELAY: "1h" });
  const daemon = `const c = require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" }); c.unref(); console.log(c.pid)`;
  await fleet.run("scripted", "host", `$ ${process.execPath} -e '${daemon}' > pid\nstop`);
  await fleet.until("host", { status: "idle", pid: null });
  await expect.poll(() => fs.readdirSync(fleet.home.terminals)).toEqual([]);
  const pid = Number(fs.readFileSync(join(fleet.cwd, "pid"), "utf8"));
  expect(isRunning(pid)).toBe(true);
  await fleet.client.abort("host");
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test("a huge report is refused, and escape sequences in one never reach the parent", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "wait 9");
  const child = await fleet.run("exec", "child", "sleep 600", "--parent", "boss");
  await fleet.until(child, { status: "working" });
  const huge = await fleet.bestir(["report", "done", "-"], {
    ...as(child),
    input: "x".repeat(10_000_000),
  });
  expect(huge).toMatchObject({ code: 1, stderr: expect.stringContaining("128 KiB") });
  expect((await fleet.bestir(["report", "done"], as("unknown"))).stderr).toContain("no item");

  await fleet.json(["report", "done", "\x1b]0;title\x07\x1b[2Jsafe\x1b[201~\r/exit"], as(child));
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  expect(await lastTurn(fleet, "boss")).toContain("is done.\n> safe\n> /exit\n");
  expect((await fleet.bestir(["show", "child"])).stdout).not.toContain("\x1b");
});

describe("a pull session", () => {
  test("is handed its item and its wakes until it acknowledges them, and reports like any other", async () => {
    const fleet = new Fleet();
    const id = await fleet.run("pull", "outside", "THE-TASK");
    const first = await fleet.json(["next"], as(id));
    expect(first).toMatchObject({ delivery: 1, text: expect.stringContaining("THE-TASK") });
    await fleet.json(["down"]);
    await fleet.up();
    expect(await fleet.json(["next", "outside"])).toEqual(first);
    const idle = await fleet.bestir(["next", "--ack", "1", "--wait", "--timeout", "0.1s"], as(id));
    expect(idle.code).toBe(124);

    const waiting = fleet.json(["next", "--wait"], as(id));
    await fleet.json(["run", "--agent", "exec", "echo RESULT-42"], as(id));
    const news = { delivery: 2, wakes: [{ kind: "done", state: "queued" }] };
    expect(await waiting).toMatchObject({ ...news, text: expect.stringContaining("> RESULT-42") });
    expect((await fleet.bestir(["report", "done"], as(id))).stderr).toContain("--ack 2");
    expect(await fleet.json(["next", "--ack", "2"], as(id))).toMatchObject({ delivery: null });
    await fleet.untilWakes(id, [{ state: "answered" }]);
    expect(await fleet.json(["report", "done", "ok"], as(id))).toMatchObject({ outcome: "done" });
    expect((await fleet.bestir(["next", id, "--wait"])).code).toBe(1);
  });

  test("is not handed an aborted item again", async () => {
    const fleet = new Fleet();
    await fleet.run("pull", "outside", "OLD-TASK");
    await fleet.json(["next", "outside"]);
    await fleet.json(["abort", "outside"]);
    await fleet.json(["send", "outside", "NEW-TASK"]);
    expect((await fleet.json(["next", "outside"])).text).toMatch(/^.*\nNEW-TASK$/);
  });

  test("that goes silent is blocked, and later failed", async () => {
    const fleet = new Fleet({ BESTIR_STALL_AFTER: "700ms" });
    await fleet.run("scripted", "boss", "wait 9");
    await fleet.run("pull", "outside", "THE-TASK", "--parent", "boss");
    await fleet.untilWakes(
      "boss",
      ["blocked", "failed"].map((kind) => ({ kind, state: "answered" })),
    );
  });
});
