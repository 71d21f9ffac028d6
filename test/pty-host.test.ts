import * as fs from "node:fs";
import { join } from "node:path";
import { PtyClient } from "@bestir/machine";
import { expect, onTestFinished, test } from "vitest";
import { Fleet, isRunning, ROOT } from "./support/fleet.ts";

async function ptyHost(fleet = new Fleet()) {
  const process = await fleet.service("pty-host");
  const pty = await PtyClient.connect(fleet.home);
  onTestFinished(() => pty.close());
  const launch = (terminal, epoch, script, id = "session") =>
    pty.call("launch", {
      fence: { id, epoch },
      terminal,
      session: { id, name: id, agent: "exec" },
      cwd: fleet.cwd,
      command: { file: "/bin/sh", args: ["-c", script], env: { PATH: "/usr/bin:/bin" } },
    });
  const screen = async (terminal) => (await pty.call("screen", { terminal })).text;
  const exited = (terminal) => expect.poll(() => pty.terminals.get(terminal).exit).not.toBeNull();
  return { fleet, process, pty, launch, screen, exited };
}

test("a stale epoch can neither launch, post, end nor release", async () => {
  const { pty, launch } = await ptyHost();
  const { pid } = await launch("first", 1, "sleep 600");
  await pty.call("fence", { fence: { id: "session", epoch: 2 } });
  const stale = { fence: { id: "session", epoch: 1 }, terminal: "first" };
  await expect(launch("second", 1, "true")).rejects.toThrow("is stale");
  await expect(pty.call("post", { ...stale, letter: "a", text: "" })).rejects.toThrow("is stale");
  await expect(pty.call("end", { ...stale, force: true })).rejects.toThrow("is stale");
  await expect(pty.call("release", stale)).rejects.toThrow("is stale");
  expect(isRunning(pid)).toBe(true);
});

test("of eight launches for one session one runs, even if each has a higher epoch", async () => {
  const { pty, launch } = await ptyHost();
  const launches = [1, 2, 3, 4, 5, 6, 7, 8].map((epoch) => launch(`t${epoch}`, epoch, "sleep 600"));
  const reasons = (await Promise.allSettled(launches)).map(({ reason }) => reason?.message);
  expect(reasons).toEqual([undefined, ...Array(7).fill("session has a process already.")]);
  expect([...pty.terminals.keys()]).toEqual(["t1"]);
});

test("the last bytes of a command that prints fast and exits are never lost", async () => {
  const { launch, screen, exited } = await ptyHost();
  const ids = Array.from({ length: 20 }, (_, n) => `t${n}`);
  await Promise.all(ids.map((id) => launch(id, 1, "seq 20000; printf é", id)));
  for (const id of ids) {
    await exited(id);
    expect(await screen(id)).toMatch(/\n20000\né$/);
  }
});

test("huge counts, endless links and unread replies hold up neither their terminal nor another", async () => {
  const { fleet, pty, launch, screen } = await ptyHost();
  const counts = [..."STLMIZb"].map((final) => `x\x1b[2147483647${final}`).join("");
  const links = "\x1b]8;;http://a\x07x\r".repeat(20_000) + "\n".repeat(20_000);
  const queries = "\x1b[6n".repeat(50_000);
  const output = join(fleet.cwd, "output");
  fs.writeFileSync(output, `${counts}${links}${queries}\x1bcshown`);
  await launch("loud", 1, `stty raw -echo; cat ${output}; sleep 600`, "a");
  await launch("quiet", 1, "read line; echo got $line; sleep 600", "b");
  await pty.call("input", { terminal: "quiet", data: btoa("keys\n") });
  await expect.poll(() => screen("loud")).toBe("shown");
  await expect.poll(() => screen("quiet")).toContain("got keys");
});

test("Claude Code's hook takes each letter once, gives way to a newer one, and ends with its terminal", async () => {
  const { fleet, pty, launch, screen } = await ptyHost();
  const folder = fleet.home.terminal("t");
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(join(ROOT, "libs/agents/src/claude/hook.sh"), join(folder, "hook"));
  // Each line typed starts a listener that, as Claude Code's do, survives its parent.
  const listeners = `trap '' HUP; while read name; do (sh $BESTIR_MAILBOX/hook listen; echo "$name:$?") & done`;
  const { pid } = await launch("t", 1, listeners);
  const listener = () => Number.parseInt(fs.readFileSync(join(folder, "listener"), "utf8"), 10);
  const listen = async (name, previous = 0) => {
    await pty.call("input", { terminal: "t", data: btoa(`${name}\n`) });
    await expect.poll(listener).not.toBe(previous);
    return listener();
  };
  const letter = { terminal: "t", letter: "a" };
  const post = () =>
    pty.call("post", { ...letter, fence: { id: "session", epoch: 1 }, text: "news\n" });

  await listen("newer", await listen("older"));
  expect(await pty.call("letter", letter)).toEqual({ state: "unsent" });
  await post();
  await expect.poll(() => screen("t")).toMatch(/^(?=[\s\S]*older:0)(?=[\s\S]*news[\s\S]*newer:2)/);
  await post();
  expect(await pty.call("letter", letter)).toEqual({ state: "taken" });

  const orphan = await listen("last");
  await fleet.kill(pid);
  await expect.poll(() => isRunning(orphan)).toBe(false);
});

test("a new pty-host keeps the exits that the last one saw, and ends what it left running", async () => {
  const first = await ptyHost();
  await first.launch("finished", 3, "echo words; exit 7", "a");
  const { pid } = await first.launch("left", 1, "trap '' HUP; echo up; sleep 600", "b");
  await first.exited("finished");
  await expect.poll(() => first.screen("left")).toBe("up");
  await first.fleet.kill(first.process.pid);

  const { pty, launch, screen } = await ptyHost(first.fleet);
  expect(isRunning(pid)).toBe(false);
  expect(pty.terminals.get("finished").exit).toEqual({ code: 7, signal: null });
  expect(pty.terminals.get("left").exit).toEqual({ code: null, signal: null });
  expect(await screen("finished")).toBe("words");
  await expect(launch("again", 2, "true", "a")).rejects.toThrow("is stale");
});
