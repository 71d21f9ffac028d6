import { Bucket } from "@bestir/bus";
import { Claim } from "@bestir/protocol";
import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf } from "../support/claude.ts";

/** A subscription is what makes Claude Code read a limit's time of reset. */
const SUBSCRIPTION = { ANTHROPIC_AUTH_TOKEN: "", CLAUDE_CODE_OAUTH_TOKEN: "dummy-key-for-tests" };

test("Claude Code at a usage limit is resumed once, after the reset, at no cost to the budget", async () => {
  const { fleet, model } = await claudeFleet({ ...SUBSCRIPTION, BESTIR_API_RETRY: "100ms" });
  const times = {};
  model.on(/notice reset/, () => {
    times.resumed = Date.now();
    return "bestir report done ok";
  });
  model.on(/THE-TASK/, () => {
    times.reset = (Math.ceil(Date.now() / 1_000) + 15) * 1_000;
    const headers = {
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(times.reset / 1_000),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
    };
    return { status: 429, headers, error: { type: "rate_limit_error" } };
  });
  await fleet.run("claude", "worker", "THE-TASK");
  const summary = expect.stringContaining("a usage limit");
  const { pid, id, host } = await fleet.until("worker", { status: "waiting", summary });
  await fleet.kill(pid);

  const worker = await fleet.until("worker", { status: "done" });
  expect(times.resumed).toBeGreaterThanOrEqual(times.reset);
  const inputs = inputsOf(fleet, worker);
  expect(["THE-TASK", "[bestir notice"].map((text) => copiesOf(text, inputs))).toEqual([1, 1]);
  const claims = new Bucket(await fleet.bus(), "claims", Claim);
  expect((await claims.get(`${host}.${id}`)).value.revivals).toBe(0);
});

test("Claude Code waits out an outage, and is blocked when its key is refused", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_API_RETRY: "100ms" });
  model.on(/MENDED/, "bestir report done ok");
  model.on(/reset-fault-2/, { status: 401 }).on(/THE-TASK|reset-fault-1/, { status: 529 });
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("claude", "worker", "THE-TASK", "--parent", "boss");
  await fleet.untilWakes("boss", [{ kind: "blocked" }]);
  expect(await fleet.client.inbox()).toMatchObject([{ text: expect.stringContaining("401") }]);
  await fleet.client.send("worker", "MENDED");
  await fleet.untilWakes("boss", [{ kind: "blocked" }, { kind: "done" }]);
});
