import { PtyClient } from "@bestir/machine";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { person } from "./support/person.ts";
import { folderIn, Shell } from "./support/terminals.ts";

async function oneShell() {
  const fleet = new Fleet();
  await fleet.up();
  return { fleet, shell: await Shell.open(fleet) };
}

test("viewers get the scrollback, share the terminal, and give it their size", async () => {
  const { fleet, shell } = await oneShell();
  await shell.type("seq -f row-%g 150");
  await shell.prints("row-150");
  const first = person(fleet, ["attach", shell.id.slice(0, 4)], { cols: 100, rows: 30 });
  await first.sees("row-1\n");
  const second = person(fleet, ["attach", shell.id], { cols: 90, rows: 25 });
  await second.sees("row-150");

  await first.enter("echo first $(stty size)");
  await second.sees("first 30 100");
  second.resize(80, 20);
  await expect.poll(() => shell.type("stty size").then(() => shell.screen())).toContain("20 80");

  first.press("echo half");
  await second.sees("echo half");
  await expect(shell.type("-typed")).rejects.toThrow("half-typed line");
  first.press("\x03");
  await second.sees("^C");
  await shell.type("echo whole-$((6 * 7))");
  await first.sees("whole-42");

  expect(await first.detach()).toBe(0);
  await shell.sleep();
  await second.sees("It was put to sleep.");
});

test("`yes` costs a viewer that has stopped reading its place, and holds up no wake", async () => {
  const { fleet, shell } = await oneShell();
  const pty = await PtyClient.connect(fleet.home);
  onTestFinished(() => pty.close());
  const slow = person(fleet, ["attach", shell.id]);
  await expect.poll(() => pty.terminals.get(shell.id).viewers).toBe(1);
  process.kill(slow.pid, "SIGSTOP");
  await shell.type(`yes ${"y".repeat(100)}`);
  await expect.poll(() => pty.terminals.get(shell.id).viewers).toBe(0);

  const other = await Shell.open(fleet);
  await other.sleep();
  expect(await other.wake()).toMatchObject({ state: "active" });
  await fleet.run("scripted", "boss", "wait");
  await fleet.run("exec", "worker", "true", "--parent", "boss");
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  await shell.shows({ foreground: { name: "yes" } });

  await fleet.client.terminals.close(shell.id);
  process.kill(slow.pid, "SIGCONT");
  await slow.sees("fell too far behind");
});

test("`events --follow` and `watch` go on across a restart of the bus", async () => {
  const { fleet, shell } = await oneShell();
  await shell.type(`cd ${folderIn(fleet, "before")}`);
  await shell.shows({ cwd: expect.stringContaining("before") });
  const replaying = fleet.start("bestir", ["events", "--follow", "--replay", "--json"]);
  const watcher = person(fleet, ["watch"], { cols: 200 });
  await expect.poll(() => replaying.output.stdout).toContain("/before");
  await watcher.sees("/before");

  await fleet.kill(await fleet.pidOf("nats"));
  await watcher.sees("Bestir is not answering");
  await fleet.up();
  const following = fleet.start("bestir", ["events", "--follow"]);
  let count = 0;
  const move = async () => {
    await shell.type(`cd ${folderIn(fleet, `after-${++count}`)}`);
    return following.output.stdout;
  };
  await shell.shows({});
  await expect.poll(move).toContain("/after-");
  expect(following.output.stdout).not.toContain("/before");
  await watcher.sees(`/after-${count}`);
  await expect.poll(() => replaying.output.stdout).toContain(`/after-${count}`);

  replaying.kill("SIGINT");
  const { code, stdout } = await replaying.ended;
  const places = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map(({ run, seq }) => `${run} ${seq}`);
  expect(code).toBe(0);
  expect(new Set(places).size).toBe(places.length);
  watcher.press("q");
  expect(await watcher.exited).toBe(0);
});
