import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, writeUserSettings } from "../support/claude.ts";
import { deferred } from "../support/model.ts";

const start = (name) => `bestir run --name ${name} 'I-AM-${name}'`;
const done = (name) => `bestir report done RESULT-OF-${name}`;

test("a tree of Claude Code sessions finishes unattended while the services and the bus are killed", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_RESTART: "" });
  writeUserSettings(fleet, { permissions: { defaultMode: "acceptEdits" } });
  // The first shell only starts the stack. The way to the model is exported in the second alone.
  await fleet.up({ ANTHROPIC_BASE_URL: undefined, ANTHROPIC_AUTH_TOKEN: undefined });

  const work = { first: deferred(), second: deferred() };
  model
    .on(/I-AM-top/, start("lead"))
    .on(/I-AM-lead/, start("first"))
    .on(/I-AM-first/, () => work.first.promise)
    .on(/RESULT-OF-first/, start("second"))
    .on(/I-AM-second/, () => work.second.promise)
    .on(/RESULT-OF-second/, done("lead"))
    .on(/RESULT-OF-lead/, done("top"));
  await fleet.run("claude", "top", "I-AM-top");

  // From here on the test only looks and kills. Each worker reports just as its victim dies.
  const status = () => fleet.client.stack.status();
  for (const [worker, victim] of [
    ["first", "runner"],
    ["second", "nats"],
  ]) {
    await expect.poll(() => model.callsOf(`I-AM-${worker}`), { timeout: 120_000 }).toHaveLength(1);
    await fleet.until("lead", { status: "waiting" });
    await fleet.kill((await status()).services.find(({ name }) => name === victim).pid);
    work[worker].resolve(done(worker));
  }
  await expect
    .poll(() => model.callsOf("I-AM-top").length, { timeout: 120_000 })
    .toBeGreaterThan(2);
  const top = await fleet.until("top", { status: "done" });

  const heardByLead = inputsOf(fleet, await fleet.client.show("lead"));
  expect(copiesOf("RESULT-OF-first", heardByLead)).toBe(1);
  expect(copiesOf("RESULT-OF-second", heardByLead)).toBe(1);
  expect(copiesOf("RESULT-OF-lead", inputsOf(fleet, top))).toBe(1);
  expect((await fleet.client.list()).map((one) => one.status)).toEqual(Array(4).fill("done"));
  const back = { kind: "died", endedAt: expect.any(Number) };
  expect((await status()).outages).toMatchObject([
    { part: "services", ...back },
    { part: "nats", ...back },
  ]);
}, 300_000);
