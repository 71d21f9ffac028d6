import * as fs from "node:fs";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { afterAll, beforeEach, expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

const blocksOf = (home, store) => {
  const folder = join(home, "nats/jetstream/$G/streams", store, "msgs");
  const numbers = fs.readdirSync(folder).flatMap((name) => /^(\d+)\.blk$/.exec(name)?.[1] ?? []);
  return numbers.sort((a, b) => a - b).map((number) => join(folder, `${number}.blk`));
};

/** Cuts the last block within the last message that has this text. */
const cutAt = (text) => (blocks) => {
  const block = blocks.findLast((path) => fs.readFileSync(path).includes(text));
  fs.truncateSync(block, fs.readFileSync(block).lastIndexOf(text));
};

/** Changes a byte of the first message that has this text, and leaves the server's index standing. */
const spoil = (text) => (blocks) => {
  const block = blocks.find((path) => fs.readFileSync(path).includes(text));
  const file = fs.openSync(block, "r+");
  fs.writeSync(file, "?", fs.readFileSync(block).indexOf(text));
  fs.closeSync(file);
};

const removeBlock = (index) => (blocks) => fs.rmSync(blocks.at(index));

/** The homes of one pruned fleet: after a crash, and after a clean stop. Its `ITEMS` has several blocks. */
const homes = {};
const origin = new Fleet({}, afterAll);

let made = null;
// A poll needs a test around it, so the first one does this for all.
beforeEach(() => {
  made ??= makeHomes();
  return made;
});

async function makeHomes() {
  const { client, cwd } = origin;
  const run = async (name, agent, prompt) => {
    await client.run({ name, agent, prompt, cwd });
    await origin.until(name, { status: "done" });
  };
  await origin.up();
  await run("pruned", "exec", "true");
  await expect.poll(() => client.prune({ olderThanMs: 0 })).toMatchObject({ trees: 1 });
  await run("boss", "scripted", "dispatch kid exec\n  echo kid >> runs\nwait\nreport done heard");
  await client.abort("boss");
  // A block holds 8 MB.
  const filler = { agent: "pull", prompt: "x".repeat(500_000), cwd };
  for (let count = 0; count < 34; count++) await client.run(filler);
  await run("last", "exec", "echo last >> runs");
  await origin.until("last", { hasProcesses: false });
  await client.halt("off");

  const { streams } = await jetstreamManager((await origin.bus()).nats);
  const isNoted = async () => {
    const { reached } = JSON.parse(fs.readFileSync(origin.home.reached, "utf8"));
    const ends = Object.entries(reached).map(
      async ([name, seq]) => (await streams.info(name)).state.last_seq === seq,
    );
    return !(await Promise.all(ends)).includes(false);
  };
  await expect.poll(isNoted).toBe(true);
  const keep = (name) => {
    homes[name] = join(origin.folder, name);
    const filter = (path) => ![origin.home.run, origin.home.logs].includes(path);
    fs.cpSync(origin.home.root, homes[name], { recursive: true, filter });
  };
  // Every write is synced, so the files of a server at rest are those that a crash leaves.
  keep("a crash");
  await origin.json(["down", "--all"]);
  keep("a clean stop");
}

function damaged(ending, store, damage) {
  const fleet = new Fleet();
  fs.cpSync(homes[ending], fleet.home.root, { recursive: true });
  damage(blocksOf(fleet.home.root, store));
  return fleet;
}

async function expectRefusal(fleet, args, store) {
  const { code, stderr } = await fleet.bestir(args);
  expect(stderr).toMatch(new RegExp(`lost .*its ${store} store.*bestir restore.*bestir salvage`));
  expect(code).toBe(1);
}

test.each([
  ["a clean stop", "ITEMS", "its first block", removeBlock(0)],
  ["a clean stop", "ITEMS", "a block in the middle", removeBlock(1)],
  ["a crash", "ITEMS", "its last block", removeBlock(-1)],
  ["a crash", "WAKES", "its end", cutAt('"kind"')],
  ["a clean stop", "KV_claims", "its end", cutAt('"epoch"')],
  ["a crash", "KV_claims", "its end", cutAt('"epoch"')],
  ["a clean stop", "KV_control", "its end", cutAt('"mode"')],
])("after %s, %s without %s stops the start", async (ending, store, _, damage) => {
  const fleet = damaged(ending, store, damage);
  await expectRefusal(fleet, ["up", "-d"], store);
});

test.each([
  ["a clean stop", "ITEMS", "its end", cutAt('"type":"attempt"'), "aborted"],
  ["a clean stop", "ITEMS", "one byte", spoil('"text":"heard"'), "done"],
  ["a clean stop", "WAKES", "its only block", removeBlock(0), "done"],
  ["a crash", "KV_control", "its only block", removeBlock(0), "done"],
])(
  "after %s, %s without %s is salvaged, and nothing runs twice",
  async (ending, store, _, damage, status) => {
    const fleet = damaged(ending, store, damage);
    await expectRefusal(fleet, ["up", "-d"], store);
    await fleet.json(["down", "--all"]);
    expect(await fleet.json(["salvage"])).toMatchObject({ stores: [store] });
    await fleet.up();
    await fleet.until("last", { status });
    const { id } = await fleet.client.run({ agent: "exec", prompt: "true", cwd: "/" });
    await fleet.until(id, { status: "done" });
    expect(origin.read("runs")).toBe("kid\nlast\n");
    expect(fleet.turnsOf(await fleet.client.show("boss"))).toHaveLength(2);
  },
);

test("a backup refuses damage that only reading shows, and whole stores need no salvage", async () => {
  await expectRefusal(damaged("a clean stop", "ITEMS", spoil("echo kid")), ["backup"], "ITEMS");
  const whole = damaged("a crash", "ITEMS", () => {});
  expect(await whole.json(["salvage"])).toEqual({ stores: [], aborted: [] });
});
