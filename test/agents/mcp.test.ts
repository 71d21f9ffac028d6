import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { claudeFleet } from "../support/claude.ts";
import { executable } from "../support/fleet.ts";

const bestir = { command: process.execPath, args: [executable("bestir"), "mcp"] };
const MCP_FLAGS = [
  ...["--mcp-config", JSON.stringify({ mcpServers: { bestir } })],
  ...["--allowedTools", "mcp__bestir", "--strict-mcp-config"],
];
const use = (tool, input = {}) => ({ tool: `mcp__bestir__${tool}`, input });
const lastResult = (model) => JSON.parse(model.calls.at(-1).results.at(-1));

test("Claude Code, outside Bestir, supervises through MCP and finds its news after a restart", async () => {
  const { fleet, model } = await claudeFleet();
  const claude = async (...args) => {
    const options = { cwd: fleet.cwd, env: fleet.env };
    const running = promisify(execFile)(
      join(fleet.bin, "claude"),
      [...args, ...MCP_FLAGS],
      options,
    );
    running.child.stdin.end();
    return (await running).stdout.trim();
  };
  const gate = fleet.gate("child");
  const child = { agent: "exec", name: "child", prompt: `${gate.wait}; echo CHILD-DONE` };
  model.on(/START/, use("dispatch", child), () => ({ text: lastResult(model).you }));
  const session = await claude("--print", "START");
  await fleet.until(session, { agent: "pull", status: "waiting" });

  gate.open();
  model.on(
    /GO-ON/,
    use("next", { session, timeout: "5m" }),
    () => use("next", { ack: lastResult(model).delivery }),
    () => ({ text: lastResult(model).note }),
  );
  expect(await claude("--print", "--continue", "GO-ON")).toBe("You have heard everything.");

  const { messages } = model.calls.at(-1).body;
  expect(JSON.stringify(messages).split("> CHILD-DONE")).toHaveLength(2);
  expect(await fleet.client.wakes(session)).toMatchObject([{ kind: "done", state: "answered" }]);
});

test("Claude Code, inside a session, dispatches and reports through MCP and is woken as usual", async () => {
  const { fleet, model } = await claudeFleet();
  model
    .on(/LEAD/, use("dispatch", { agent: "exec", name: "child", prompt: "echo CHILD-DONE" }))
    .on(/CHILD-DONE/, use("report", { kind: "done", text: "Heard it." }));
  const lead = await fleet.run("claude", "lead", "LEAD", "--", ...MCP_FLAGS);
  await fleet.until(lead, { outcome: { kind: "done", text: "Heard it." } });
  expect(await fleet.client.list()).toMatchObject([{ id: lead }, { name: "child", parent: lead }]);
  await fleet.untilWakes(lead, [{ via: "warm", state: "answered" }]);
});
