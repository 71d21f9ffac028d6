import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

test("services that an upgrade left running take old work, and refuse what they would ignore", async () => {
  const fleet = new Fleet();
  const { client, cwd } = fleet;
  const first = await fleet.run("exec", "first", "true");
  const { pid } = (await client.stack.status()).services.find(({ name }) => name === "runner");
  const note = join(fleet.home.run, `${pid}.json`);
  const { namespace: _, ...old } = JSON.parse(fs.readFileSync(note, "utf8"));
  fs.writeFileSync(note, JSON.stringify({ ...old, version: "0.0.1" }));

  const run = (more) => client.run({ agent: "exec", prompt: "true", cwd, ...more });
  for (const act of [
    () => run({ after: [first] }),
    () => run({ env: { A: "b" } }),
    () => client.plan({ text: "## one\nagent: exec\n\ntrue", cwd }),
    () => client.land(first),
    () => run({ pr: true }),
    () =>
      client.schedules.add({ name: "s", when: { everyMs: 1e6 }, prompt: "x", cwd, land: "main" }),
  ]) {
    await expect(act(), String(act)).rejects.toThrow("from before the upgrade");
  }
  await run({});
  expect((await fleet.bestir(["up", "-d"])).stderr).toContain("from another build");
});
