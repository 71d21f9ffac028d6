import { headerFor, type Session } from "../ledger.ts";
import { currentLaunch, isUnanswered } from "../session.ts";
import { afterExit, afterNoLaunch } from "./after-exit.ts";
import { giveUp } from "./give-up.ts";
import type { Sight } from "./sight.ts";
import { record, type Step, type Timing } from "./step.ts";
import { whileParked } from "./while-parked.ts";
import { whileRunning } from "./while-running.ts";

/**
 * The runner's whole policy. It depends only on what is stored and what can be seen, so a runner
 * that starts after a crash goes on exactly where the last one stopped.
 */
export function nextStep(session: Session, sight: Sight, timing: Timing): Step {
  const launch = currentLaunch(session);
  const { terminal } = sight;
  if (launch === null) {
    if (terminal !== null) return { do: "release", terminal: terminal.id };
    return giveUp(session, sight.now) ?? whileParked(session, sight.now);
  }
  if (terminal === null) return afterNoLaunch(session, launch, sight.now);
  if (launch.pid === null) {
    const header = headerFor(session, sight.now);
    return record({ ...header, type: "start", terminal: terminal.id, pid: terminal.pid });
  }
  return (
    fromRecord(session, sight) ??
    (terminal.exit === null
      ? whileRunning(session, launch, terminal, sight, timing)
      : afterExit(session, launch, terminal.exit, sight))
  );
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
