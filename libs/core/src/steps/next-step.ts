import { headerFor, type Session } from "../ledger.ts";
import { currentLaunch, hasEnded, hasProcesses, isPulled, isUnanswered } from "../session.ts";
import { afterExit, afterNoLaunch } from "./after-exit.ts";
import { withinExits } from "./exits.ts";
import { giveUp } from "./give-up.ts";
import { aboutIllegible } from "./illegible.ts";
import type { Sight } from "./sight.ts";
import { type Policy, record, type Step } from "./step.ts";
import { whilePulled } from "./watchdogs.ts";
import { whileParked } from "./while-parked.ts";
import { whileRunning } from "./while-running.ts";

/**
 * The runner's whole policy. It depends only on what is stored and what can be seen, so a runner
 * that starts after a crash goes on exactly where the last one stopped.
 */
export function nextStep(session: Session, sight: Sight, policy: Policy): Step {
  return withinExits(session, sight, stepFor(session, sight, policy));
}

function stepFor(session: Session, sight: Sight, policy: Policy): Step {
  if (isPulled(session)) return giveUp(session, sight.now) ?? whilePulled(session, sight, policy);
  const launch = currentLaunch(session);
  const { terminal } = sight;
  if (launch === null) {
    // The commands of an agent that died in mid-turn must not run on beside its successor.
    const orphans = session.launch?.exit?.midTurn ?? false;
    if (terminal !== null) return { do: "release", terminal: terminal.id, orphans };
    return (
      giveUp(session, sight.now) ??
      sweep(session, sight.now) ??
      whileParked(session, sight.now, policy)
    );
  }
  if (terminal === null) return afterNoLaunch(session, launch, sight.now);
  if (launch.pid === null) {
    const header = headerFor(session, sight.now);
    return record({ ...header, type: "start", terminal: terminal.id, pid: terminal.pid });
  }
  return (
    aboutIllegible(session, launch, sight, policy) ??
    fromRecord(session, sight) ??
    (terminal.exit === null
      ? whileRunning(session, launch, terminal, sight, policy)
      : afterExit(session, launch, terminal.exit, sight, policy))
  );
}

/** Parking spares what an agent left running, since it may come back to it. An ending does not. */
function sweep(session: Session, now: number): Step | null {
  if (!hasEnded(session) || !hasProcesses(session)) return null;
  const attempt = session.attempts.length;
  return { do: "sweep", entry: { ...headerFor(session, now), type: "sweep", attempt } };
}

/** Recorded and answered are two facts, and both come from the agent's record alone. */
function fromRecord(session: Session, { record: { found }, now }: Sight): Step | null {
  const attempt = session.attempts.at(-1);
  if (attempt === undefined || found === null) return null;
  const about = { ...headerFor(session, now), attempt: attempt.entry.attempt };
  if (attempt.result === null) {
    return record({ ...about, type: "receipt", conversation: found.conversation });
  }
  return found.answered && isUnanswered(session) ? record({ ...about, type: "answer" }) : null;
}
