import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Fleet, isRunning } from "./support/fleet.ts";
import { person } from "./support/person.ts";

describe("exec", () => {
  test("exit 0 is done, anything else failed, and the end of the output is the text", async () => {
    const fleet = new Fleet();
    const started = await fleet.json([
      "run",
      "--agent",
      "exec",
      "seq 200000; printf '\\033[1mé\\r'",
    ]);
    expect(started).toMatchObject({ id: expect.any(String), item: expect.any(String) });
    const done = await fleet.json(["wait", started.id.slice(0, 5)]);
    expect(done.outcome.text).toMatch(/^199962\n[\d\n]+200000\né$/);

    await fleet.run("exec", "bad", 'echo "oops $1" >&2; exit 3', "--", "an argument");
    const failed = await fleet.bestir(["wait", "bad", "--json"]);
    expect(failed.code).toBe(1);
    const outcome = { kind: "failed", text: "oops an argument", exitCode: 3 };
    expect(JSON.parse(failed.stdout)).toMatchObject({ status: "failed", outcome });
    expect((await fleet.bestir(["screen", "bad"])).stdout).toBe("oops an argument\n");

    await fleet.run("exec", "killed", "kill -9 $$");
    await fleet.until("killed", { outcome: { kind: "failed", text: "[killed by signal 9]" } });
  });

  test("a command that exits while the services are down is heard of, and runs once", async () => {
    const fleet = new Fleet();
    const gate = fleet.gate("go");
    await fleet.run("exec", "job", `echo x >> runs; ${gate.wait}; echo finished`);
    const { pid } = await fleet.until("job", { status: "working" });
    await fleet.json(["down"]);
    gate.open();
    await expect.poll(() => isRunning(pid)).toBe(false);
    await fleet.json(["down"]);
    // An outside server is listed with no pid, and is not for `down` to stop.
    const { services } = await fleet.json(["status"]);
    expect(services.filter((service) => service.pid !== null)).toEqual([]);

    await fleet.up();
    await fleet.until("job", { outcome: { kind: "done", text: "finished" } });
    expect(fs.readFileSync(join(fleet.cwd, "runs"), "utf8")).toBe("x\n");
  });

  test("a command that leaves children behind is done only once they are", async () => {
    const fleet = new Fleet();
    const gate = fleet.gate("go");
    await fleet.run("exec", "script", `bestir run --agent exec '${gate.wait}'`);
    await fleet.until("script", { status: "waiting", pid: null });
    expect((await fleet.bestir(["wait", "script", "--timeout", "0.1s"])).code).toBe(124);
    gate.open();
    await fleet.until("script", { status: "done" });
    expect(await fleet.json(["wakes", "script"])).toMatchObject([
      { state: "suppressed", via: null },
    ]);
  });

  test("a 200 kB command runs", async () => {
    const fleet = new Fleet();
    const input = `printf %s '${"x".repeat(200_000)}' | wc -c`;
    const { id } = await fleet.json(["run", "--agent", "exec", "-"], { input });
    expect((await fleet.json(["wait", id])).outcome.text.trim()).toBe("200000");
  });
});

describe("report", () => {
  test("of twenty final reports at once, one is the outcome and the rest are refused", async () => {
    const fleet = new Fleet();
    await fleet.run("scripted", "boss", "wait");
    const child = await fleet.run("exec", "child", "sleep 600", "--parent", "boss");
    await fleet.until(child, { status: "working" });
    const reports = Array.from({ length: 20 }, (_, n) =>
      fleet.bestir(["report", n % 2 ? "done" : "failed", `- take ${n}`], {
        env: { BESTIR_SESSION: child },
      }),
    );
    const results = await Promise.all(reports);
    const { outcome } = await fleet.client.show(child);
    const accepted = results.flatMap(({ code }, n) => (code === 0 ? [`- take ${n}`] : []));
    expect(accepted).toEqual([outcome.text]);
    expect(results.filter((r) => r.stderr.includes(`is ${outcome.kind} already`))).toHaveLength(19);
    await fleet.untilWakes("boss", [{ kind: outcome.kind, state: "answered" }]);
  });

  test("done is refused until the session has heard from its child", async () => {
    const fleet = new Fleet();
    const gate = fleet.gate("go");
    await fleet.run(
      "scripted",
      "boss",
      `dispatch child exec\n  ${gate.wait}\nreport done All set.`,
    );
    await fleet.until("boss", { status: "waiting", waitingOn: [{ name: "child" }] });
    expect((await fleet.json(["screen", "boss"])).text).toContain('not heard from "child"');
    gate.open();
    await fleet.until("boss", { outcome: { kind: "done", text: "All set." } });
  });

  test("a spooled done that turns out to be early is turned down with a wake", async () => {
    const fleet = new Fleet();
    const [speak, finish] = [fleet.gate("speak"), fleet.gate("finish")];
    const script = `dispatch child exec\n  ${finish.wait}\n$ ${speak.wait}; bestir report done early\nwait 2\nreport done late`;
    await fleet.run("scripted", "boss", script);
    await expect.poll(() => fleet.client.list()).toHaveLength(2);
    await fleet.until("child", { status: "working" });
    await fleet.json(["down"]);
    speak.open();
    await expect
      .poll(async () => (await fleet.json(["screen", "boss"])).text)
      .toContain("saved on");

    await fleet.up();
    await fleet.untilWakes("boss", [{ kind: "refused", state: "answered" }]);
    finish.open();
    await fleet.until("boss", { outcome: { kind: "done", text: "late" } });
  });

  test("spooled reports keep their order, and the item that was open when they were made", async () => {
    const fleet = new Fleet();
    const gate = fleet.gate("go");
    const reports = "bestir report pending 1; bestir report failed 2; bestir report done 3";
    await fleet.run("scripted", "worker", `$ ${gate.wait}; ${reports}; echo SPOKE-$((1+1))\nwait`);
    await fleet.until("worker", { status: "working" });
    await fleet.json(["send", "worker", "report done second"]);
    await fleet.json(["down"]);
    gate.open();
    await expect
      .poll(async () => (await fleet.json(["screen", "worker"])).text)
      .toContain("SPOKE-2");

    await fleet.up();
    const outcomes = [{ outcome: { kind: "failed", text: "2" } }, { outcome: { text: "second" } }];
    await fleet.until("worker", { status: "done", items: outcomes });
  });

  test("blocked wakes the parent once, and an answer lets the child finish", async () => {
    const fleet = new Fleet();
    await fleet.run("scripted", "boss", "wait 9");
    const script = "report blocked Which port?\nreport blocked Which port, please?\nwait";
    await fleet.run("scripted", "child", script, "--parent", "boss");
    const pauses = [{ kind: "blocked", state: "answered" }, { state: "suppressed" }];
    await fleet.untilWakes("boss", pauses);
    await fleet.until("child", { status: "blocked" });
    await fleet.json(["send", "child", "Port 80."]);
    await fleet.untilWakes("boss", [...pauses, { kind: "done", state: "answered" }]);
  });
});

describe("send", () => {
  test("follow-ups go in one at a time, in order, and supersede an open item without a wake", async () => {
    const fleet = new Fleet();
    const gate = fleet.gate("go");
    await fleet.run("scripted", "boss", "wait 9");
    await fleet.run("scripted", "child", `$ ${gate.wait}\nwait`, "--parent", "boss");
    const sent = [];
    for (const text of ["Second.", "Third."]) sent.push(await fleet.json(["send", "child", text]));
    gate.open();

    const kinds = ["superseded", "done", "done"].map((kind) => ({ outcome: { kind } }));
    const child = await fleet.until("child", { status: "done", items: kinds });
    expect(fleet.turnsOf(child).map((turn) => turn.split("\n").at(-1))).toEqual([
      "wait",
      "Second.",
      "Third.",
    ]);
    await fleet.untilWakes(
      "boss",
      sent.map(({ item }) => ({ source: item, state: "answered" })),
    );
  });

  test("a finished session gives up its process, hears no more, and is reopened by send", async () => {
    const fleet = new Fleet({ BESTIR_PARK_AFTER: "300ms" });
    await fleet.run("scripted", "boss", "First.");
    const { agentSessionId } = await fleet.until("boss", { status: "done", pid: null });
    await fleet.run("exec", "late", "true", "--parent", "boss");
    await fleet.untilWakes("boss", [{ state: "suppressed", reason: "the session has ended" }]);

    await fleet.json(["send", "boss", "Again."]);
    const boss = await fleet.json(["wait", "boss"]);
    expect(boss).toMatchObject({ agentSessionId, outcome: { text: "Again." } });
    expect(fleet.turnsOf(boss)).toHaveLength(2);
  });
});

describe("abort", () => {
  test("ends the work and every process that it started, and wakes the parent once", async () => {
    const fleet = new Fleet();
    await fleet.run("scripted", "boss", "wait 9");
    const stubborn =
      "trap '' TERM HUP; (sleep 600 & echo $! > orphan); sleep 600 & echo $! > child; wait";
    await fleet.run("exec", "job", stubborn, "--parent", "boss");
    await fleet.json(["send", "job", "touch never"]);
    const pidIn = (name) => Number(fs.readFileSync(join(fleet.cwd, name), "utf8"));
    await expect.poll(() => pidIn("child")).toBeGreaterThan(0);
    const pids = [(await fleet.client.show("job")).pid, pidIn("child"), pidIn("orphan")];

    await fleet.json(["abort", "job"]);
    expect(pids.map(isRunning)).toEqual([false, false, false]);
    expect((await fleet.bestir(["wait", "job"])).code).toBe(1);
    await fleet.untilWakes("boss", [{ kind: "aborted", state: "answered" }]);
    expect(await fleet.json(["abort", "job"])).toEqual({ sessions: [] });
    expect(fs.existsSync(join(fleet.cwd, "never"))).toBe(false);
  });

  test("--cascade takes the whole tree, keeps finished outcomes, and wakes nobody in it", async () => {
    const fleet = new Fleet();
    const script =
      "dispatch quick\n  Done.\ndispatch middle\n  dispatch leaf exec\n    sleep 600\n  wait\nwait 9";
    await fleet.run("scripted", "top", script);
    const statuses = async () => (await fleet.client.list()).map(({ status }) => status);
    await expect.poll(statuses).toEqual(["waiting", "done", "waiting", "working"]);
    await fleet.untilWakes("top", [{ state: "answered" }]);
    const tree = (await fleet.bestir(["ls"])).stdout
      .split("\n")
      .map((line) => line.split(/ {2}\w{10} /)[0].trimEnd());
    expect(tree.slice(1, 5)).toEqual(["top", "├─ quick", "└─ middle", "   └─ leaf"]);

    await fleet.json(["abort", "top", "--cascade"]);
    const sessions = ["aborted", "done", "aborted", "aborted"].map((status) => ({
      status,
      pid: null,
    }));
    expect(await fleet.json(["ls"])).toMatchObject(sessions);
    const states = (await fleet.json(["wakes"])).map(({ state }) => state);
    expect(states).toEqual(["answered", "suppressed", "suppressed"]);
  });
});

test("a run or a send with the same key starts nothing new", async () => {
  const fleet = new Fleet();
  const run = (key) => fleet.json(["run", "--agent", "exec", "--key", key, "echo x >> runs"]);
  const [first, again, other] = await Promise.all([run("a"), run("a"), run("b")]);
  expect(again).toEqual(first);
  const { stdout } = await fleet.bestir(["run", "--agent", "exec", "--key", "a", "true"]);
  expect(stdout).toMatch(new RegExp(`^Nothing was started: .*${first.id}`));
  for (const { id } of [first, other]) await fleet.json(["wait", id]);
  expect(fs.readFileSync(join(fleet.cwd, "runs"), "utf8")).toBe("x\nx\n");

  const send = (key) => fleet.client.send(first.id, "true", "queue", { key });
  const items = [await send("a"), await send("a"), await send("b")].map(({ item }) => item);
  expect(items[1]).toBe(items[0]);
  expect(new Set([first.item, ...items]).size).toBe(3);

  // One key, sent to a name that has passed to another session, is another item.
  const toNamesake = async () => {
    await fleet.json(["wait", await fleet.run("exec", "twin", "true")]);
    const { id, item } = await fleet.client.send("twin", "true", "queue", { key: "a" });
    await fleet.client.wait(id);
    return item;
  };
  expect(await toNamesake()).not.toBe(await toNamesake());
});

test("a session that keeps dying mid-turn fails after five revivals, with one wake", async () => {
  const fleet = new Fleet({ BESTIR_REVIVAL_BACKOFF: "10ms" });
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("scripted", "doomed", "$ kill -9 $PPID", "--parent", "boss");
  await fleet.untilWakes("boss", [{ kind: "failed", state: "answered" }]);
  const doomed = await fleet.client.show("doomed");
  expect(doomed.outcome.text).toContain("its limit of 5 revivals");
  expect(fleet.turnsOf(doomed)).toHaveLength(6);
});

test("attach shows what came before, carries keys and size, and leaves when told", async () => {
  const fleet = new Fleet();
  await fleet.run(
    "exec",
    "echo",
    'echo earlier; while read line; do echo "got $line $(stty size)"; done',
  );
  const me = person(fleet, ["attach", "echo"], { cols: 100, rows: 30 });
  await me.sees("earlier");
  await me.enter("héllo");
  await me.sees("got héllo 30 100");
  expect(await me.detach()).toBe(0);

  const again = person(fleet, ["attach", "echo"]);
  await again.sees("got héllo");
  again.press("\x04");
  expect(await again.exited).toBe(0);
  await fleet.until("echo", { status: "done" });
});
