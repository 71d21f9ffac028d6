import { nextStep } from "./next-step.ts";

export const HOUR_MS = 3_600_000;
export const POLICY = {
  patienceMs: 15_000,
  parkAfterMs: 600_000,
  gateDelayMs: 2_000,
  stallAfterMs: HOUR_MS,
  waitGraceMs: 180_000,
  backgroundLimitMs: HOUR_MS,
  dialogLimitMs: HOUR_MS,
  apiRetryMs: 30_000,
};

/** The next step for the parent, whose agent has been in `state` since before anything was sent. */
export function step(
  history,
  { state = "waiting", since = 0, viewers = 0, exit = null, halt = "off", ...observed } = {},
) {
  const { launch } = history.get("parent");
  const terminal = launch?.exit === null ? { id: launch.terminal, pid: 7, viewers, exit } : null;
  const seen = {
    now: history.now,
    sleeps: [],
    terminal,
    agent: { state, since, conversation: "c" },
    unchangedMs: 0,
    silentMs: 0,
    dialog: null,
    letter: null,
    lastWords: "",
    record: { found: null, midTurn: false },
    ...observed,
  };
  return nextStep(history.get("parent"), seen, { ...POLICY, halt });
}
