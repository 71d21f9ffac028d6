import { expect, test } from "vitest";
import { claudeFleet, copiesOf, inputsOf, writeUserSettings } from "../support/claude.ts";

const screenOf = async (fleet, id) => (await fleet.json(["screen", id])).text;

test.each([
  ["warm", {}],
  ["cold", { disableAllHooks: true }],
])("an offer between turns holds no wake, which goes in %s", async (via, settings) => {
  const { fleet } = await claudeFleet(via === "cold" ? { BESTIR_PATIENCE: "1s" } : {});
  writeUserSettings(fleet, { permissions: { defaultMode: "acceptEdits" }, ...settings });
  await fleet.run("claude", "boss", "LISTEN");
  await expect.poll(() => screenOf(fleet, "boss")).toContain("Make auto mode your default");
  await fleet.run("exec", "child", "echo RESULT-42", "--parent", "boss");

  await fleet.untilWakes("boss", [{ state: "answered", via }]);
  const boss = await fleet.until("boss", { status: "idle", items: [{ report: null }] });
  expect(copiesOf("RESULT-42", inputsOf(fleet, boss))).toBe(1);
});
