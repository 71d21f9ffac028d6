import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { dumpStores } from "@bestir/bus";
import { describe, expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";

const versions = fs
  .readdirSync(import.meta.dirname)
  .flatMap((name) => /^(.*)-home\.json$/.exec(name)?.[1] ?? []);

const saidBy = (version) =>
  JSON.parse(fs.readFileSync(join(import.meta.dirname, `${version}-home.json`), "utf8"));

/** A fleet beside whose own home lie `home/` and `backup.gz`, as the release left them. */
function unpack(version) {
  const fleet = new Fleet();
  const archive = join(import.meta.dirname, `${version}-home.tar.gz`);
  execFileSync("tar", ["-xzf", archive, "--no-same-owner", "-C", fleet.cwd]);
  return fleet;
}

function messagesIn(fleet) {
  const lines = gunzipSync(fs.readFileSync(join(fleet.cwd, "backup.gz")))
    .toString()
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line)).filter(({ subject }) => subject !== undefined);
}

async function expectAllAsSaid(fleet, said) {
  const { client } = fleet;
  expect(await client.setAside()).toEqual([]);
  expect(await Promise.all(said.sessions.map(({ id }) => client.show(id)))).toMatchObject(
    said.sessions,
  );
  expect(await client.wakes()).toMatchObject(said.wakes);
  expect(await client.inbox()).toEqual(
    expect.arrayContaining(said.inbox.map((entry) => expect.objectContaining(entry))),
  );
  expect(await client.schedules.list()).toMatchObject(said.schedules);
  expect(await client.hosts.list()).toMatchObject(said.hosts);
  expect(await client.halt()).toMatchObject({ mode: "pause" });
  for (const [key, id] of Object.entries(said.keys)) {
    expect(await client.run({ agent: "exec", prompt: "true", cwd: "/", key })).toMatchObject({
      id,
    });
  }
  await client.send(said.keys.boss, "report done years later");
  await fleet.until(said.keys.boss, { outcome: { text: "years later" } });
}

test("the home of the first release has every kind of thing that it could store", () => {
  const messages = messagesIn(unpack("0.1.0"));
  const kinds = (prefix, kindOf) => {
    const own = messages.filter(({ subject }) => subject.startsWith(prefix));
    const found = own.flatMap(({ subject, data }) => kindOf(JSON.parse(data), subject) ?? []);
    return [...new Set(found)].sort().join(" ");
  };
  expect(kinds("item.", ({ type }) => type)).toBe(
    "abort answer attempt check denial dismiss dispatch drop exit fault miss outcome receipt report retirement retry settle stall start sweep unblock verdict wait",
  );
  expect(kinds("wake.", ({ kind }) => kind)).toBe(
    "aborted blocked done failed notice pending refused skipped wait",
  );
  expect(kinds("item.", ({ on }) => on?.kind)).toBe("answer children ci file pr session time");
  expect(kinds("item.", ({ checks }) => checks?.map((check) => check.split(":")[0]))).toBe(
    "cmd exit file git pr run",
  );
  expect(kinds("$KV.", (_, subject) => /^\$KV\.(control\.\w+|\w+)/.exec(subject)[1])).toBe(
    "claims control.halt control.host control.schedule restore",
  );
});

describe.each(versions)("what %s wrote", (version) => {
  test("opens in place, with every message as it was, and goes on", async () => {
    const fleet = unpack(version);
    const said = saidBy(version);
    fs.renameSync(join(fleet.cwd, "home"), fleet.home.root);
    // A real upgrade leaves the home where it is.
    for (const id of fs.readdirSync(fleet.home.sessions)) {
      const path = join(fleet.home.session(id), "environment.json");
      if (!fs.existsSync(path)) continue;
      const text = fs.readFileSync(path, "utf8");
      fs.writeFileSync(path, text.replaceAll("/tmp/bestir-stored/home", fleet.home.root));
    }
    // Its port may be taken here.
    await fleet.json(["up", "--detach", "--listen", "off"]);
    const isLogged = ({ subject }) => !subject.startsWith("$KV.");
    const now = new Map();
    for await (const { subject, data } of dumpStores(await fleet.bus())) now.set(subject, data);
    const logged = messagesIn(fleet).filter(isLogged);
    expect(logged.filter(({ subject, data }) => now.get(subject) !== data)).toEqual([]);

    await expectAllAsSaid(fleet, said);
    await fleet.until("spooled", { outcome: { kind: "done", text: "spooled" } });
    const [{ id }] = said.terminals;
    const terminal = async () =>
      JSON.parse((await fleet.bestir(["term", "ls", "--json"])).stdout).find(
        (row) => row.id === id,
      );
    await expect.poll(terminal).toMatchObject(said.terminals[0]);
    expect(await fleet.bestir(["term", "wake", id])).toMatchObject({ code: 0 });
    await expect.poll(terminal).toMatchObject({ state: "active" });
  });

  test("is restored from its backup, and goes on", async () => {
    const fleet = unpack(version);
    await fleet.json(["restore", "backup.gz"]);
    await fleet.up();
    await expectAllAsSaid(fleet, saidBy(version));
  });

  test("is refused if the end of its pruned log is cut off", async () => {
    const fleet = unpack(version);
    fs.renameSync(join(fleet.cwd, "home"), fleet.home.root);
    const block = join(fleet.home.nats, "jetstream/$G/streams/ITEMS/msgs/1.blk");
    fs.truncateSync(block, fs.statSync(block).size - 2_000);
    const { stderr } = await fleet.bestir(["up", "--detach", "--listen", "off"]);
    expect(stderr).toMatch(/lost messages of its ITEMS store.*bestir salvage/);
  });
});
