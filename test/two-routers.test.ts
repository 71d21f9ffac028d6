import { Client } from "@bestir/client";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

const AT_ONCE = 24;

/** The bus hands each request to either router, so with this many, both work on some at once. */
async function race(start, refusal) {
  const results = await Promise.allSettled(Array.from({ length: AT_ONCE }, start));
  const refused = results.flatMap(({ reason }) => reason?.message ?? []);
  expect(refused).toEqual(refused.map(() => expect.stringMatching(refusal)));
  return AT_ONCE - refused.length;
}

test("two wake-routers together keep to every limit that one does", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await fleet.service("wake-router");
  const { client } = fleet;
  const job = { agent: "pull", prompt: "Work.", cwd: "/" };
  const childrenOf = async (grant, refusal) => {
    const { id } = await client.run({ ...job, grant });
    const boss = new Client({ env: { ...fleet.env, BESTIR_SESSION: id } });
    return race(() => boss.run(job), refusal).finally(() => boss.close());
  };

  for (const limit of [1, 2, 3]) {
    expect(await childrenOf({ children: limit }, /unfinished children/)).toBe(limit);
    expect(await childrenOf({ sessions: limit }, /limit of \d sessions/)).toBe(limit);

    const { id } = await client.run(job);
    expect(await race(() => client.run({ ...job, supersedes: id }), /supersede|passed/)).toBe(1);

    const ended = await client.run(job);
    await client.abort(ended.id);
    expect(await race(() => client.send(ended.id, "More.", "reject"), /busy/)).toBe(1);
  }
});
