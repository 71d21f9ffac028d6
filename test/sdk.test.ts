import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished, test } from "vitest";
import { Fleet, ROOT } from "./support/fleet.ts";
import { crash, folderIn } from "./support/terminals.ts";

// By the package's own `exports`, which this folder's package.json hides from an import.
const require = createRequire(join(ROOT, "package.json"));
const sdk = require("bestir");
const schema = require("bestir/schema.json");

const ajv = new Ajv2020({ validateFormats: false, allowUnionTypes: true }).addSchema(
  schema,
  "wire",
);
function faultsIn(value, name) {
  return ajv.validate(`wire#/$defs/${name}`, value) ? [] : ajv.errors;
}

async function connect(fleet, options = {}) {
  const client = await sdk.connect({ env: fleet.env, ...options });
  onTestFinished(() => client.close());
  return client;
}

function example(fleet, name, ...args) {
  const options = { cwd: fleet.cwd, env: fleet.env };
  const child = spawn(process.execPath, [join(ROOT, "examples", name), ...args], options);
  onTestFinished(() => child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const lines = () => output.trimEnd().split("\n").sort();
  const ended = once(child, "close").then(([code]) => ({ code, lines: lines() }));
  return Object.assign(child, { lines, ended });
}

test("the package exports four values, and every definition in its schema compiles", () => {
  expect(Object.keys(sdk).sort()).toEqual(["NotFound", "Refusal", "Unavailable", "connect"]);
  for (const name of Object.keys(schema.$defs)) {
    expect(ajv.getSchema(`wire#/$defs/${name}`), name).toBeTypeOf("function");
  }
  const frame = { v: 1, run: "r", seq: 1, phase: "delta", events: [{ kind: "cwd", cwd: "/" }] };
  expect(faultsIn(frame, "TerminalFrame")).toEqual([]);
  expect(faultsIn({ ...frame, seq: 0 }, "TerminalFrame")).not.toEqual([]);
  expect(Object.keys(schema.$defs).filter((name) => /^pty/i.test(name))).toEqual([]);
});

test("a client starts the stack, supervises, and leaves what the schema describes", async () => {
  const fleet = new Fleet();
  const { cwd } = fleet;
  const onlooker = await connect(fleet, { start: false });
  await expect(onlooker.run({ agent: "exec", prompt: "true" })).rejects.toThrow(sdk.Unavailable);
  await expect(connect(fleet, { session: "No!" })).rejects.toThrow(sdk.Refusal);

  const person = await connect(fleet);
  await expect(person.run({ prompt: " " })).rejects.toThrow(sdk.Refusal);
  expect((await person.stack.status()).services).toEqual([]);
  const { id } = await person.run({ agent: "pull", prompt: "Lead.", cwd });
  await expect(person.show("nobody")).rejects.toThrow(sdk.NotFound);
  const lead = await connect(fleet, { session: id });
  await lead.acknowledge(null, (await lead.next()).delivery);
  const gate = fleet.gate("child");
  const child = await lead.run({ agent: "exec", prompt: `${gate.wait}; echo all good`, cwd });

  // A signal ends the waiting with its own reason, and neither the work nor the news.
  const stop = new AbortController();
  const { signal } = stop;
  const looked = [];
  const waits = [
    lead.next(null, Infinity, { signal }),
    person.wait(child.id, { signal, onLook: (session) => looked.push(session) }),
  ].map((wait) => wait.catch((error) => error));
  await expect.poll(() => looked.length).toBeGreaterThan(1);
  stop.abort("enough");
  expect(await Promise.all(waits)).toEqual(["enough", "enough"]);
  await expect(person.abort(child.id, { signal })).rejects.toBe("enough");
  const orphaned = onlooker.wait(child.id).catch((error) => error);
  await onlooker.close();
  expect(await orphaned).toBeInstanceOf(sdk.Refusal);

  gate.open();
  const turn = await lead.next(null, Infinity);
  expect(turn.text).toContain("> all good");
  await lead.acknowledge(null, turn.delivery);
  const file = await lead.await({ kind: "file", path: "package.json" });
  expect(file.on).toEqual({ kind: "file", path: join(process.cwd(), "package.json") });
  await lead.acknowledge(null, (await lead.next(null, Infinity)).delivery);
  await lead.report("done", "Led.");
  expect((await person.wait(id)).outcome).toMatchObject({ kind: "done", text: "Led." });

  const { streams } = await jetstreamManager((await fleet.bus()).nats);
  for (const [stream, name] of Object.entries({ ITEMS: "Entry", WAKES: "Wake" })) {
    const { state } = await streams.info(stream);
    expect(state.messages).toBeGreaterThan(1);
    for (let seq = 1; seq <= state.last_seq; seq++) {
      expect(faultsIn((await streams.getMessage(stream, { seq })).json(), name)).toEqual([]);
    }
  }
  expect(faultsIn(await person.show(id), "desk.show.reply")).toEqual([]);
  expect((await person.stack.down()).stopped).toContain("nats");
});

test("an option that a method does not know gets a warning, and the call goes ahead", async () => {
  const fleet = new Fleet();
  const warnings = [];
  const note = ({ code, message }) => code === "BESTIR_UNKNOWN_OPTION" && warnings.push(message);
  process.on("warning", note);
  onTestFinished(() => process.off("warning", note));
  const { signal } = new AbortController();

  const client = await connect(fleet, { hom: "x" });
  const run = { agent: "exec", prompt: "true", cwd: fleet.cwd, key: "k" };
  const { id } = await client.run({ ...run, check: [], grant: { depth: 1, dept: 0 } });
  await client.run({ ...run, check: [] });
  expect((await client.wait(id, { timeout: 1, signal, onLook() {} })).status).toBe("done");
  await client.prune({ dryRun: true, olderThan: 0, signal });
  await client.stack.down({ al: true });
  await expect
    .poll(() => warnings.map((text) => /(\S+)\(\).*"(.*)"/.exec(text).slice(1).join(" ")).sort())
    .toEqual([
      "connect hom",
      "prune olderThan",
      "run check",
      "run grant.dept",
      "stack.down al",
      "wait timeout",
    ]);
});

test("the fan-out example prints each result, and at Ctrl-C aborts the rest", async () => {
  const fleet = new Fleet();
  const folders = ["good", "bad", "slow"];
  for (const name of folders) folderIn(fleet, name);
  const task = "case $PWD in *good) echo fine;; *bad) echo broken; exit 3;; *) sleep 600;; esac";
  const script = example(fleet, "fan-out.mjs", "--agent", "exec", task, ...folders, "missing");
  await expect.poll(script.lines).toHaveLength(3);
  script.kill("SIGINT");
  expect(await script.ended).toEqual({
    code: 1,
    lines: [
      'bad: failed: "broken"',
      'good: done: "fine"',
      expect.stringMatching(/^missing: refused: "There is no folder/),
      'slow: aborted: "Aborted by a person."',
    ],
  });
});

test("a producer on the plain 2.x client is followed, also across a restart of the bus", async () => {
  expect(readFileSync(join(ROOT, "examples/producer.mjs"), "utf8")).not.toMatch(/from "@?bestir/);
  const fleet = new Fleet();
  const client = await connect(fleet);
  await client.stack.up();
  const seen = [];
  const following = (async () => {
    for await (const event of client.events({ replay: true })) {
      seen.push(event);
      if (event.phase === "end") break;
    }
  })();
  const shows = (cwd) =>
    expect
      .poll(() => client.terminals.find("kiosk.pane"))
      .toMatchObject({ state: "active", snapshot: { cwd } });

  const producer = example(fleet, "producer.mjs", "kiosk", "pane");
  await shows(fleet.cwd);
  producer.stdin.write("/srv/api\n");
  await shows("/srv/api");
  await crash(fleet, "nats");
  producer.stdin.write("../web\n");
  await shows("/srv/web");
  producer.stdin.end();
  expect(await producer.ended).toEqual({ code: 0, lines: [""] });
  await expect.poll(() => client.terminals.find("kiosk.pane")).toBeNull();

  await following;
  expect(seen.slice(0, 2)).toMatchObject([
    { host: "kiosk", terminal: "pane", phase: "snapshot" },
    { phase: "delta", events: [{ cwd: "/srv/api" }] },
  ]);
  for (const frame of seen) expect(faultsIn(frame, "TerminalFrame")).toEqual([]);

  // Both ways of ending a loop that has nothing to read.
  for await (const _ of client.events({ signal: AbortSignal.timeout(50) })) expect.unreachable();
  const idle = client.events().next();
  await client.close();
  expect(await idle).toEqual({ done: true, value: undefined });
});
