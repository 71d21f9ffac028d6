// Why a tick starts only one session:
//
// A schedule is one value in the `control` bucket, and every wake-router follows it.
//
// 1. A router claims the tick, or skips it, by compare-and-set on that value. If routers disagree,
//   one wins, and the rest read what it wrote.
// 2. Any router that sees a claimed tick dispatches its run, just as `bestir run` would. The
//   session's id is derived from the schedule and the tick, so all of their dispatches name the
//   same session.
// 3. Once that session is in the log, the tick is recorded as the last run.
//
// A router that starts after a crash goes on from whichever step was stored.
import {
  FORMAT_VERSION,
  type Schedule,
  type SchedulePlan,
  type ScheduleView,
  type SessionStatus,
} from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import type { Session } from "../ledger/state.ts";
import { currentLaunch, hasEnded, isCommand, treeOf } from "../sessions/session.ts";
import { labelOf, oneLine } from "../text.ts";
import { tickAfter } from "./cadence.ts";

const SUMMARY_LENGTH_MAX = 200;
const REASON_LENGTH_MAX = 400;

type ScheduleStep =
  /** Null for a schedule that will never tick again. */
  | { do: "wait"; until: number | null }
  /** Replace the stored value, unless somebody else has. */
  | { do: "store"; schedule: Schedule }
  /** Dispatch a run. Any number of routers may: its id makes them one session. */
  | { do: "start"; plan: SchedulePlan; session: string };

/**
 * The scheduler's whole policy. A tick is claimed or skipped in the stored value before anything is
 * started, so routers that see it differently still agree on what became of it.
 */
export function nextScheduleStep(
  schedule: Schedule,
  ledger: Ledger,
  now: number,
  sessionFor: (tick: number) => string,
): ScheduleStep {
  const { plan, starting, lastRun } = schedule;
  if (plan === null) return { do: "wait", until: null };
  if (starting !== null) {
    const started = withRunRecorded(schedule, ledger);
    if (started !== schedule) return { do: "store", schedule: started };
    return { do: "start", plan, session: starting.session };
  }

  const tick = tickAfter(plan.cadence, plan.addedAt, schedule.settledThrough);
  if (tick === null || tick > now) return { do: "wait", until: tick };
  const previous = lastRun === null ? undefined : ledger.sessions.get(lastRun.session);
  // A pull request can stay open for days, and no issue is ever planned twice.
  const busy = plan.issues === undefined ? previous && treeOf(previous).find(isAtWork) : undefined;
  if (busy === undefined) {
    return {
      do: "store",
      schedule: { ...schedule, starting: { tick, session: sessionFor(tick) } },
    };
  }
  const reason = `${labelOf(busy.spec.name, busy.id)}, of the last run, had not finished.`;
  return { do: "store", schedule: { ...schedule, settledThrough: now, missed: { tick, reason } } };
}

/** An agent that has finished is idle, but a command that has reported may still be running. */
function isAtWork(session: Session): boolean {
  return !hasEnded(session) || (isCommand(session) && currentLaunch(session) !== null);
}

/** One run covers every tick up to its start, so the ticks missed in downtime cause only one. */
function withRunRecorded(schedule: Schedule, ledger: Ledger): Schedule {
  const { starting } = schedule;
  const run = starting === null ? undefined : ledger.sessions.get(starting.session);
  if (starting === null || run === undefined) return schedule;
  const settledThrough = Math.max(starting.tick, run.first.dispatch.at);
  return { ...schedule, settledThrough, starting: null, lastRun: starting, missed: null };
}

/**
 * The schedule after its run could not be dispatched. A refusal skips the tick. After any other
 * fault the dispatch may yet take effect, so the tick stays claimed, and is tried again.
 */
export function afterFailedStart(
  schedule: Schedule,
  failure: { readonly reason: string; readonly refused: boolean },
  now: number,
): Schedule {
  if (schedule.starting === null) return schedule;
  const { tick } = schedule.starting;
  const missed = { tick, reason: oneLine(failure.reason, REASON_LENGTH_MAX) };
  if (failure.refused) {
    return { ...schedule, settledThrough: Math.max(tick, now), starting: null, missed };
  }
  const known = schedule.missed?.tick === tick && schedule.missed.reason === missed.reason;
  return known ? schedule : { ...schedule, missed };
}

/** The schedule after a tick that found no new issue, and so has no run. */
export function afterEmptyTick(schedule: Schedule, now: number): Schedule {
  const settledThrough = Math.max(schedule.starting?.tick ?? 0, now);
  return { ...schedule, settledThrough, starting: null, missed: null };
}

/** What is stored under a name once it has a new plan, or with null, none. */
export function withPlan(
  before: Schedule | null,
  ledger: Ledger,
  { change, plan }: Pick<Schedule, "change" | "plan">,
): Schedule {
  const kept = before === null ? { lastRun: null } : withRunRecorded(before, ledger);
  const settledThrough = plan?.addedAt ?? 0;
  return { ...kept, v: FORMAT_VERSION, change, plan, settledThrough, starting: null, missed: null };
}

export function scheduleView(
  name: string,
  { settledThrough, starting, lastRun, missed }: Schedule,
  { cadence, addedAt, host, agent, cwd, prompt, issues }: SchedulePlan,
  statusOfRun: (session: string) => SessionStatus,
): ScheduleView {
  return {
    name,
    cadence,
    host,
    agent,
    cwd,
    summary: oneLine(
      issues === undefined ? prompt : `Issues labelled ${issues}: ${prompt}`,
      SUMMARY_LENGTH_MAX,
    ),
    nextTick: starting?.tick ?? tickAfter(cadence, addedAt, settledThrough),
    lastRun: lastRun && { ...lastRun, status: statusOfRun(lastRun.session) },
    missed,
  };
}
