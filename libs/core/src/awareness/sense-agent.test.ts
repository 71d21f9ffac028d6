import { SETTLE_WAIT_MAX_MS } from "@bestir/protocol";
import { expect, test } from "vitest";
import { hasSettled, SETTLE_QUIET_MS, type ShellReading, withoutAgent } from "./sense-agent.ts";

const idle: ShellReading = {
  shellPid: 1,
  shell: { phase: "prompt", resuming: false },
  foreground: [{ pid: 1, name: "bash" }],
  launching: false,
  agentPid: 2,
};
const running = (pid: number, name: string) => ({
  shell: { phase: "running" as const, resuming: false },
  foreground: [{ pid, name }],
});

test.each<[string, Partial<ShellReading>]>([
  ["the shell is back", {}],
  ["another program has followed the agent", running(3, "vim")],
])("there is no agent when %s", (_, reading) => {
  expect(withoutAgent({ ...idle, ...reading })).toEqual({ value: null });
});

test.each<[string, Partial<ShellReading>]>([
  ["its process is still in the foreground", running(2, "node")],
  ["its launcher is running", { ...running(3, "npm"), launching: true }],
  ["it is of a kind that cannot be followed", running(3, "codex")],
  ["the foreground cannot be read", { foreground: null }],
  ["the shell has yet to resume it", { shell: { phase: "prompt", resuming: true } }],
])("the agent is unknown when %s", (_, reading) => {
  expect(withoutAgent({ ...idle, ...reading })).toBe("unknown");
});

test.each<[ShellReading["shell"], number]>([
  [{ phase: "entered", resuming: false }, SETTLE_WAIT_MAX_MS],
  [{ phase: "starting", resuming: false, typedAhead: true }, SETTLE_WAIT_MAX_MS],
  [{ phase: "prompt", resuming: false, typedAhead: true }, SETTLE_WAIT_MAX_MS],
  [{ phase: "starting", resuming: false }, SETTLE_QUIET_MS],
])("a shell that says %o settles after %i quiet ms", (shell, quietMs) => {
  const reading = { shell, agent: { value: null }, expecting: false };
  expect(hasSettled({ ...reading, quietMs: quietMs - 1 })).toBe(false);
  expect(hasSettled({ ...reading, quietMs })).toBe(true);
});
