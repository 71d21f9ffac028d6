import * as fs from "node:fs";
import { join } from "node:path";
import { Replica } from "@bestir/bus";
import { inboxOf } from "@bestir/core";
import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";

const versions = fs
  .readdirSync(import.meta.dirname)
  .flatMap((name) => /^(.*)\.jsonl$/.exec(name)?.[1] ?? []);

test("the store of the first version is kept", () => expect(versions).toContain("0.1.0"));

test.each(versions)("a store written by %s opens, reads the same, and goes on", async (version) => {
  const path = join(import.meta.dirname, version);
  const said = JSON.parse(fs.readFileSync(`${path}.json`, "utf8"));
  const fleet = new Fleet();
  await fleet.json(["restore", `${path}.jsonl`]);

  // With the bus alone, no deadline that has passed since can change what is read.
  fleet.start("bestir", ["serve", "bus"]);
  const open = () => fleet.bus().then((bus) => Replica.open(bus, console));
  await expect.poll(() => open().then(({ setAside }) => setAside)).toEqual([]);
  const { ledger } = await open();
  const inbox = [...ledger.sessions.values()].flatMap(inboxOf);
  expect(inbox).toEqual(
    expect.arrayContaining(said.inbox.map((entry) => expect.objectContaining(entry))),
  );
  expect(inbox).toHaveLength(said.inbox.length);

  await fleet.up();
  const { client } = fleet;
  const within = (rows, kept) => rows.filter((row) => kept.some(({ id }) => id === row.id));
  expect(within(await client.list(), said.sessions)).toMatchObject(said.sessions);
  expect(within(await client.wakes(), said.wakes)).toMatchObject(said.wakes);
  expect(await client.schedules.list()).toMatchObject(said.schedules);
  expect(await client.halt()).toMatchObject({ mode: "pause" });
  for (const [key, id] of Object.entries(said.keys)) {
    expect(await client.run({ agent: "exec", prompt: "true", cwd: "/", key })).toMatchObject({
      id,
    });
  }
  await client.send(said.keys.boss, "report done years later");
  await fleet.until(said.keys.boss, { outcome: { text: "years later" } });
});
