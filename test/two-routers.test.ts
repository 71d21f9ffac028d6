import { Client } from "@bestir/client";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Tripwire } from "./support/tripwire.ts";

/** The bus hands each request to either router, so of this many, both get some. */
const AT_ONCE = 24;

test("two wake-routers together keep to every limit that one does", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await fleet.kill(await fleet.pidOf("wake-router"));
  const wires = [await Tripwire.start(fleet), await Tripwire.start(fleet)];
  await Promise.all([
    fleet.service("runner"),
    ...wires.map(({ url }) => fleet.service("wake-router", { BESTIR_NATS_URL: url })),
  ]);

  /** Neither router's first write gets through until the other has decided on its own. */
  async function expectOneWinner(start, refusal) {
    const decided = Promise.all(wires.map((wire) => wire.trip("before", /^item\..*\.dispatch$/)));
    const results = Promise.allSettled(Array.from({ length: AT_ONCE }, start));
    await decided;
    for (const wire of wires) wire.release();
    const refused = (await results).flatMap(({ reason }) => reason?.message ?? []);
    expect(refused).toEqual(Array(AT_ONCE - 1).fill(expect.stringMatching(refusal)));
  }

  const { client } = fleet;
  const job = { agent: "pull", prompt: "Work.", cwd: "/" };
  for (const [grant, refusal] of [
    [{ children: 1 }, /1 unfinished children/],
    [{ sessions: 1 }, /limit of 1 sessions/],
  ]) {
    const { id } = await client.run({ ...job, grant });
    const boss = new Client({ env: { ...fleet.env, BESTIR_SESSION: id } });
    onTestFinished(() => boss.close());
    await expectOneWinner(() => boss.run(job), refusal);
  }

  const { id } = await client.run(job);
  await expectOneWinner(() => client.run({ ...job, supersedes: id }), /supersede|passed/);

  const ended = await client.run(job);
  await client.abort(ended.id);
  await expectOneWinner(() => client.send(ended.id, "More.", "reject"), /busy/);
});
