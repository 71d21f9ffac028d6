import { headerFor, type Session } from "../ledger/state.ts";
import {
  finalReports,
  nextItem,
  openItem,
  standingBlock,
  standingFault,
} from "../sessions/session.ts";
import { oneLine } from "../text.ts";
import { noticeId } from "../wakes/notices.ts";
import { type ApiFault, isInTurn, type ObservedState } from "./observed-state.ts";
import { record, type Step, speakAgain, type Timing, unblock } from "./step.ts";

/** With the longest delay, this is more than a day of trying. */
export const FAULTS_IN_A_ROW_MAX = 60;
const RETRY_DELAY_MAX_MS = 30 * 60_000;
/** A usage limit with no reset time is waited out this many times longer than an outage. */
const USAGE_LIMIT_PATIENCE = 10;
/** Limits run for a week at most, so a later reset is a misreading. */
const RESET_WAIT_MAX_MS = 8 * 24 * 60 * 60_000;
const TEXT_LENGTH_MAX = 300;

/** For a turn that has ended. Stores a fault of the model's service that cut it short, once. */
export function noteFault(session: Session, observed: ObservedState, timing: Timing): Step | null {
  const { now, record: reading, terminal } = observed;
  const fault = reading.turnEnd?.fault;
  const item = openItem(session);
  // A person who is attached sees the error, and may be dealing with it.
  if (fault === undefined || item === null || terminal?.viewers !== 0) return null;
  const known = session.fault !== null || standingBlock(session) !== null;
  if (known || finalReports(item).length > 0) return null;

  const text = oneLine(reading.turnEnd?.text ?? "", TEXT_LENGTH_MAX);
  const { kind } = fault;
  if (kind === "auth" || session.faults.inARow >= FAULTS_IN_A_ROW_MAX) {
    const cause = kind === "auth" ? "refuses its login or key" : "keeps failing";
    const need = `The model's service ${cause}, which a person must mend. Then \`bestir send ${session.id}\` resumes it. It said: ${text}`;
    return speakAgain(session, item, now, "service", "blocked", need);
  }
  const id = `fault-${session.faults.total + 1}`;
  const resumeAt = resumeTime(fault, session.faults.inARow, now, timing);
  return record({ ...headerFor(session, now, item), type: "fault", id, kind, resumeAt, text });
}

function resumeTime(
  { kind, resetAt }: ApiFault,
  earlier: number,
  now: number,
  timing: Timing,
): number {
  if (resetAt !== undefined && resetAt > now && resetAt - now < RESET_WAIT_MAX_MS) {
    // The margin allows for clocks that differ, and for Claude Code going on by itself at the reset.
    return resetAt + timing.apiRetryMs;
  }
  const firstMs = timing.apiRetryMs * (kind === "usage-limit" ? USAGE_LIMIT_PATIENCE : 1);
  return now + Math.min(firstMs * 2 ** earlier, Math.max(RETRY_DELAY_MAX_MS, firstMs));
}

/** Forgets a fault that the agent has got past by itself, or with a person's help. */
export function liftFault(
  session: Session,
  { agent, record: reading, now }: ObservedState,
): Step | null {
  const fault = standingFault(session);
  if (fault === null || agent === null) return null;
  if (!reading.turnEnd?.byModel && !(isInTurn(agent) && agent.since > fault.at)) return null;
  return unblock(session, fault, now);
}

/**
 * How long the session is yet to be left alone, or the notice that it is to go on. News would only
 * meet the same fault, so it waits too. A person's follow-up does not: they may know better.
 */
export function afterFault(
  session: Session,
  now: number,
): { waitMs: number } | { notice: string } | null {
  const fault = standingFault(session);
  if (fault === null) return null;
  const followUp = nextItem(session)?.dispatch;
  const urged =
    followUp !== undefined &&
    (followUp.force || (followUp.from === null && followUp.seq > fault.seq));
  if (now < fault.resumeAt && !urged) return { waitMs: fault.resumeAt - now };
  return { notice: noticeId("reset", fault.id) };
}
