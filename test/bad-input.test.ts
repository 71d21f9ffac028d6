import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";

async function expectOneLine(fleet, args, code, pattern, options) {
  const result = await fleet.bestir(args, options);
  const line = expect.stringMatching(/^bestir: [^\n]+\n$/);
  expect(result, args.join(" ")).toEqual({ code, stdout: "", stderr: line });
  expect(result.stderr).toMatch(pattern);
}

test("bad usage exits 2 with one line, and starts nothing", async () => {
  const fleet = new Fleet();
  for (const [args, pattern] of [
    [["run"], /Give a prompt/],
    [["run", "two", "words"], /in quotes/],
    [["run", "task", "--file", "task.md"], /not both/],
    [["run", "--attach"], /needs a terminal/],
    [["run", "task", "--subscribe", "some"], /results, everything/],
    [["send", "x"], /Give the text/],
    [["report", "finished"], /done, failed/],
    [["wait", "x", "--timeout", "10"], /like 90s/],
    [["lss"], /Did you mean ls/],
  ]) {
    await expectOneLine(fleet, args, 2, pattern);
  }
  expect(fs.existsSync(fleet.home.root)).toBe(false);
});

test("a text past its limit, or that is no text, is refused before anything starts", async () => {
  const fleet = new Fleet();
  const input = "x".repeat(600_000);
  await expectOneLine(fleet, ["run", "-"], 1, /limit of 512 KiB/, { input });
  await expectOneLine(fleet, ["run", "--file", "/dev/zero"], 1, /limit of 512 KiB/);
  await expectOneLine(fleet, ["run", "--file", "missing.md"], 1, /missing\.md/);
  await expectOneLine(fleet, ["run", "-"], 1, /binary/, { input: "PK\0\0" });
  await expectOneLine(fleet, ["run", "  "], 1, /empty/);
  await expectOneLine(fleet, ["run", "task", "--name", "a\x1b[2Jb"], 1, /--name/);
  await expectOneLine(fleet, ["report", "done"], 1, /Only a session can report/);
  await expectOneLine(fleet, ["ls"], 1, /bestir up/);
  expect((await fleet.json(["status"])).services).toEqual([]);
});

test("an unknown id, agent, host or folder is refused, and leaves no session", async () => {
  const fleet = new Fleet();
  await fleet.up();
  fs.writeFileSync(join(fleet.cwd, "broken.json"), "{");
  for (const command of ["show", "wait", "abort", "wakes", "screen", "attach"]) {
    await expectOneLine(fleet, [command, "nobody"], 1, /"nobody".*bestir ls/);
  }
  for (const [args, pattern] of [
    [["send", "a.*.>", "text"], /No session/],
    [["run", "task", "--parent", "nobody"], /No session/],
    [["run", "task", "--agent", "gpt"], /no agent "gpt".*claude, codex, opencode, .*exec/],
    [["run", "task", "--cwd", "missing"], /no folder .*missing.*--cwd/],
    [["run", "task", "--host", "elsewhere"], /elsewhere/],
    [["run", "task", "--", "--resume=abc"], /Leave out claude's --resume/],
    [["run", "task", "--", "--settings", "broken.json"], /broken\.json.*not JSON/],
  ]) {
    await expectOneLine(fleet, args, 1, pattern);
  }
  expect(await fleet.json(["ls"])).toEqual([]);
});

test("a token that comes from the settings is not replaced, and goes on working", async () => {
  const fleet = new Fleet({ BESTIR_GATEWAY_TOKEN: "t".repeat(40) });
  await fleet.up();
  await expectOneLine(fleet, ["dashboard", "--new-token"], 1, /comes from gateway_token/);
  expect((await (await Caller.of(fleet)).call("GET", "/api/halt")).status).toBe(200);
});

test("a missing claude is named, with how to get it", async () => {
  const fleet = new Fleet();
  fleet.env.PATH = fleet.cwd;
  await expectOneLine(fleet, ["run", "task"], 1, /no `claude`.*npm install -g/);
});

test("a server that is too old is refused, embedded or outside", async () => {
  const fleet = new Fleet();
  const old = join(fleet.bin, "old-server");
  fs.writeFileSync(old, "#!/bin/sh\necho nats-server: v2.9.10\n", { mode: 0o755 });
  const tooOld = /2\.9\.10.*2\.10\.27/;
  await expectOneLine(fleet, ["up", "-d"], 1, tooOld, { env: { NATS_SERVER_BIN: old } });

  const server = createServer((socket) => {
    socket.write(
      'INFO {"version":"2.9.10","jetstream":true,"headers":true,"max_payload":1024}\r\n',
    );
    socket.on("data", () => socket.write("PONG\r\n")).on("error", () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const env = { BESTIR_NATS_URL: `127.0.0.1:${server.address().port}` };
  await expectOneLine(fleet, ["up", "-d"], 1, tooOld, { env });
  expect((await fleet.json(["status"])).services).toEqual([]);
});

test("a home that is far too long for a socket path, with odd characters, just works", async () => {
  const fleet = new Fleet();
  fleet.env.BESTIR_HOME = join(fleet.folder, `it's "$a" é ${"long".repeat(50)}`, "home");
  await fleet.run("scripted", "boss", "dispatch child exec\n  echo hello\nwait");
  await fleet.until("boss", { status: "done" });
  expect((await fleet.json(["screen", "boss"])).text).toContain("> hello");
});

test("a home that cannot be made, or a bad setting, is named", async () => {
  const fleet = new Fleet();
  const file = join(fleet.folder, "file");
  fs.writeFileSync(file, "");
  await expectOneLine(fleet, ["up", "-d"], 1, /Set BESTIR_HOME/, { env: { BESTIR_HOME: file } });
  await expectOneLine(fleet, ["up", "-d"], 1, /BESTIR_LEASE.*30s/, { env: { BESTIR_LEASE: "30" } });
});

test("malformed bus messages are set aside, and block not even their own subjects", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("go");
  const boss = await fleet.run("scripted", "boss", "wait");
  const child = await fleet.json(["run", "--agent", "exec", "--parent", "boss", gate.wait]);
  const { host, terminal } = await fleet.until(child.id, { status: "working" });
  const bus = await fleet.bus();
  const item = `item.${host}.${child.id}.${child.item}`;
  const junk = [
    [`${item}.outcome`, "not JSON"],
    [`${item}.report-x`, '{"v":1,"type":"report","kind":"done"}'],
    [`${item}.from-the-future`, '{"v":2}'],
    ["item.short", "null"],
    [`wake.${host}.${boss}.${child.item}.done`, "[]"],
  ];
  for (const [subject, text] of [...junk, [`terminal.${host}.${terminal}`, "{"]]) {
    await jetstream(bus.nats).publish(subject, text);
  }
  expect((await bus.nats.request(`req.${host}.show`, "{")).json()).toHaveProperty("refused");
  gate.open();

  await fleet.untilWakes(boss, [{ kind: "done", state: "answered" }]);
  const { setAside } = await fleet.json(["status"]);
  expect(setAside.map(({ subject }) => subject)).toEqual(junk.map(([subject]) => subject));
  expect(fleet.logs()).toMatch(/"subject":"terminal\..*set aside a message/);
  await fleet.json(["down"]);
  await fleet.up();
  await fleet.until(boss, { status: "done" });
  expect(await fleet.client.wakes()).toHaveLength(1);
});

test("a disk store that has gone is an alarm, and is not made again", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const manager = await jetstreamManager((await fleet.bus()).nats);
  await manager.streams.delete("WAKES");
  await expectOneLine(fleet, ["up", "-d"], 1, /lost its WAKES store/);
  await fleet.json(["down"]);
  fs.rmSync(fleet.home.nats, { recursive: true });
  await expectOneLine(fleet, ["up", "-d"], 1, /lost its ITEMS store/);
});
