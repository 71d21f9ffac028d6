import type { ProcessExit } from "@bestir/protocol";
import { type Attempt, headerFor, type Launch, type Session } from "../ledger/state.ts";
import { isCommand, itemIn, nextItem, openAttempt } from "../sessions/session.ts";
import { excerpt } from "../text.ts";
import { liftBlock } from "./dialogs.ts";
import { liftFault, noteFault } from "./faults.ts";
import { markerReport } from "./gate.ts";
import { DELIVERY_TRIES_MAX } from "./give-up.ts";
import { isBetweenTurns, type ObservedState } from "./observed-state.ts";
import { miss, record, type Step, speakFor, type Timing } from "./step.ts";

const LAST_WORDS_LENGTH_MAX = 4_000;
/** By the shell's convention, higher exit codes stand for a signal that the process caught. */
const OWN_EXIT_CODE_MAX = 128;
/** About ten minutes of tries, in which another copy of the agent can upgrade a large database. */
const RACE_TRIES_MAX = 30;

/** The runner that made the attempt stopped before it launched, and has since been fenced off. */
export function afterNoLaunch(session: Session, launch: Launch, now: number): Step {
  const attempt = openAttempt(session);
  if (attempt !== null) return miss(session, attempt, now, "it was never sent", false);
  const unseen = { code: null, signal: null, conversation: null, midTurn: false };
  return {
    do: "abandon",
    exit: { ...headerFor(session, now), type: "exit", terminal: launch.terminal, ...unseen },
  };
}

export function afterExit(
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
