import { headerFor, type Session } from "../ledger/state.ts";
import {
  currentLaunch,
  hasEnded,
  hasProcesses,
  isLaunchAborted,
  isPlan,
  isPulled,
  isUnanswered,
} from "../sessions/session.ts";
import { afterExit, afterNoLaunch } from "./after-exit.ts";
import { aboutApprovals } from "./approvals.ts";
import { withinExits } from "./exits.ts";
import { giveUp } from "./give-up.ts";
import { aboutIllegible } from "./illegible.ts";
import type { ObservedState } from "./observed-state.ts";
import { type Policy, record, rest, type Step } from "./step.ts";
import { whilePulled } from "./watchdogs.ts";
import { whileParked } from "./while-parked.ts";
import { whileRunning } from "./while-running.ts";

/**
 * The runner's whole policy. It depends only on what is stored and what can be seen, so a runner
 * that starts after a crash goes on exactly where the last one stopped.
 */
export function nextStep(session: Session, observed: ObservedState, policy: Policy): Step {
  if (isPlan(session)) return rest(null);
  return withinExits(session, observed, stepFor(session, observed, policy));
}

function stepFor(session: Session, observed: ObservedState, policy: Policy): Step {
  if (isPulled(session))
    return giveUp(session, observed.now) ?? whilePulled(session, observed, policy);
  const launch = currentLaunch(session);
  const { terminal } = observed;
  if (launch === null) {
    // The commands of an agent that died in mid-turn must not run on beside its successor.
    const orphans = session.launch?.exit?.midTurn ?? false;
    if (terminal !== null) return { do: "release", terminal: terminal.id, orphans };
    return (
      giveUp(session, observed.now) ??
      sweep(session, observed.now) ??
      whileParked(session, observed.now, policy)
    );
  }
  if (terminal === null) return afterNoLaunch(session, launch, observed.now);
  if (launch.pid === null) {
    const header = headerFor(session, observed.now);
    return record({ ...header, type: "start", terminal: terminal.id, pid: terminal.pid });
  }
  return (
    aboutIllegible(session, launch, observed, policy) ??
    fromRecord(session, observed) ??
    (isLaunchAborted(session, launch) ? null : aboutApprovals(session, observed, policy)) ??
    (terminal.exit === null
      ? whileRunning(session, launch, terminal, observed, policy)
      : afterExit(session, launch, terminal.exit, observed, policy))
  );
}

/** Parking spares what an agent left running, since it may come back to it. An ending does not. */
function sweep(session: Session, now: number): Step | null {
  if (!hasEnded(session) || !hasProcesses(session)) return null;
  const attempt = session.attempts.length;
  return { do: "sweep", entry: { ...headerFor(session, now), type: "sweep", attempt } };
}

/** Recorded and answered are two facts, and both come from the agent's record alone. */
function fromRecord(session: Session, { record: { found }, now }: ObservedState): Step | null {
  const attempt = session.attempts.at(-1);
  if (attempt === undefined || found === null) return null;
  const about = { ...headerFor(session, now), attempt: attempt.entry.attempt };
  if (attempt.result === null) {
    return record({ ...about, type: "receipt", conversation: found.conversation });
  }
  return found.answered && isUnanswered(session) ? record({ ...about, type: "answer" }) : null;
}
