import type { TerminalInfo } from "@bestir/protocol";
import { expect, test } from "vitest";
import { EXITED_KEPT_MS, endedByShutdown, SHUTDOWN_LEAD_MS, upkeepOf } from "./plain-terminal.ts";

const lost: TerminalInfo = {
  id: "t",
  session: null,
  shell: "/bin/bash",
  cwd: "/",
  pid: 1,
  startedAt: 0,
  viewers: 0,
  exit: { code: null, signal: null },
};

test("only a plain terminal that was lost is restored", () => {
  const session = { id: "s", name: "s", agent: "claude" };
  expect(upkeepOf(lost, 0)).toEqual({ do: "restore" });
  expect(upkeepOf({ ...lost, ending: "sleeping" }, 0)).toEqual({ do: "rest", forMs: null });
  expect(upkeepOf({ ...lost, session, shell: undefined }, 0)).toEqual({ do: "rest", forMs: null });
});

test("a close that a crash cut short is finished", () => {
  expect(upkeepOf({ ...lost, ending: "closed" }, 0)).toEqual({ do: "release" });
});

test("a terminal whose shell has exited is kept for a while", () => {
  const exited = { ...lost, exit: { code: 0, signal: null }, exitedAt: 5 };
  expect(upkeepOf(exited, EXITED_KEPT_MS)).toEqual({ do: "rest", forMs: 5 });
  expect(upkeepOf(exited, EXITED_KEPT_MS + 5)).toEqual({ do: "release" });
});

test("only a shell that a signal has just ended unasked is put down to a shutdown", () => {
  const hungUp = { ...lost, exit: { code: null, signal: 1 }, exitedAt: 0 };
  expect(endedByShutdown(hungUp, SHUTDOWN_LEAD_MS)).toBe(true);
  expect(endedByShutdown(hungUp, SHUTDOWN_LEAD_MS + 1)).toBe(false);
  expect(endedByShutdown({ ...hungUp, ending: "sleeping" }, 0)).toBe(false);
  expect(endedByShutdown({ ...hungUp, exit: { code: 0, signal: null } }, 0)).toBe(false);
});
