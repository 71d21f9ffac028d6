import type { ProcessExit } from "@bestir/protocol";
import { type Attempt, headerFor, type Launch, type Session } from "../ledger/state.ts";
import {
  currentLaunch,
  hasEnded,
  hasProcesses,
  isCommand,
  isLaunchAborted,
  isPlan,
  isPulled,
  isUnanswered,
  itemIn,
  nextItem,
  openAttempt,
} from "../sessions/session.ts";
import { excerpt } from "../text.ts";
import { aboutApprovals, liftBlock } from "./dialogs.ts";
import { withinExits } from "./exits.ts";
import { liftFault, noteFault } from "./faults.ts";
import { markerReport } from "./gate.ts";
import { DELIVERY_TRIES_MAX, giveUp } from "./give-up.ts";
import { isBetweenTurns, type ObservedState } from "./observed-state.ts";
import { miss, type Policy, record, rest, type Step, speakFor, type Timing } from "./step.ts";
import { aboutIllegible, whilePulled } from "./watchdogs.ts";
import { whileParked } from "./while-parked.ts";
import { whileRunning } from "./while-running.ts";

const LAST_WORDS_LENGTH_MAX = 4_000;
/** By the shell's convention, higher exit codes stand for a signal that the process caught. */
const OWN_EXIT_CODE_MAX = 128;
/** About ten minutes of tries, in which another copy of the agent can upgrade a large database. */
const RACE_TRIES_MAX = 30;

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

/** The runner that made the attempt stopped before it launched, and has since been fenced off. */
function afterNoLaunch(session: Session, launch: Launch, now: number): Step {
  const attempt = openAttempt(session);
  if (attempt !== null) return miss(session, attempt, now, "it was never sent", false);
  const unseen = { code: null, signal: null, conversation: null, midTurn: false };
  return {
    do: "abandon",
    exit: { ...headerFor(session, now), type: "exit", terminal: launch.terminal, ...unseen },
  };
}

function afterExit(
  session: Session,
  launch: Launch,
  exit: ProcessExit,
  observed: ObservedState,
  timing: Timing,
): Step {
  const { now } = observed;
  const words = excerpt(observed.lastWords, LAST_WORDS_LENGTH_MAX);
  const explained = [words, `[${describeExit(exit)}]`].filter(Boolean).join("\n");
  const item = itemIn(session, launch.attempt.entry.messages);
  const reportId = `exit-${launch.terminal}`;
  const attempt = openAttempt(session);

  // A command that a forced follow-up cut short has not failed. It is superseded.
  const displaced = exit.code !== 0 && nextItem(session)?.dispatch.force === true;
  if (item !== undefined && isCommand(session) && !displaced) {
    const kind = exit.code === 0 ? "done" : "failed";
    const text = exit.code === null ? explained : words;
    const report = speakFor(session, item, now, reportId, kind, text, exit.code);
    if (report !== null) return report;
  }
  if (attempt !== null) {
    // An agent that quits before its very first turn has a bad flag, or a person's "no".
    const quit = exit.code !== null && exit.code <= OWN_EXIT_CODE_MAX;
    const text = `The agent exited before its first turn.\n${explained}`;
    const { lostRace = "no" } = observed;
    const neverRan = item !== undefined && quit && lostRace === "no" && session.receipt === null;
    const report = neverRan ? speakFor(session, item, now, reportId, "failed", text) : null;
    const isFree = lostRace === "likely" && keepsLastTry(session, attempt);
    return report ?? miss(session, attempt, now, explained, !isFree);
  }
  // What the agent said last, and a dialog that died with it, are dealt with while its record is at hand.
  const unfinished =
    markerReport(session, observed) ??
    liftBlock(session, observed) ??
    liftFault(session, observed) ??
    noteFault(session, observed, timing);
  if (unfinished !== null) return unfinished;
  return record({
    ...headerFor(session, now),
    type: "exit",
    terminal: launch.terminal,
    ...exit,
    conversation: observed.agent?.conversation ?? null,
    midTurn: observed.record.midTurn && !isBetweenTurns(observed.agent),
    restingSince: observed.agent?.state === "waiting" ? observed.agent.since : undefined,
  });
}

/** The earlier tries count as usual, because the wait between tries grows with that count. */
function keepsLastTry({ attempts, deliveries }: Session, { entry }: Attempt): boolean {
  const isLast = (id: string): boolean =>
    (deliveries.get(id)?.misses ?? 0) + 1 >= DELIVERY_TRIES_MAX;
  const lastArrived = attempts.findLastIndex(
    ({ result }) => result !== null && result.type !== "miss",
  );
  const triesInARow = attempts.length - 1 - lastArrived;
  return entry.messages.some(isLast) && triesInARow < RACE_TRIES_MAX;
}

function describeExit({ code, signal }: ProcessExit): string {
  if (signal !== null) return `killed by signal ${signal}`;
  return code === null ? "its terminal was lost when pty-host stopped" : `exit code ${code}`;
}
