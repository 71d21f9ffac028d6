import type { TerminalInfo } from "@bestir/protocol";
import type { Attempt, Launch, Session } from "../ledger/state.ts";
import { parksAtOnce } from "../plans/parallel.ts";
import {
  hasEnded,
  isCommand,
  isLaunchAborted,
  isUnanswered,
  nextItem,
  openAttempt,
} from "../sessions/session.ts";
import { liveChildren } from "../sessions/waiting.ts";
import { slashCommandIn } from "../wakes/slash-command.ts";
import {
  holdsUsersWords,
  isHalted,
  messagesForNextStep,
  nextTurn,
  turnText,
  WARM_LENGTH_MAX,
} from "../wakes/turn.ts";
import { aboutDeadlock } from "./deadlock.ts";
import { aboutDialog, dialogOf, liftBlock, START_PATIENCE_MS } from "./dialogs.ts";
import { afterFault, liftFault, noteFault } from "./faults.ts";
import { afterStop, challenge, lastMessageIn, markerReport } from "./gate.ts";
import { giveUp } from "./give-up.ts";
import { isBetweenTurns, isInTurn, type ObservedState } from "./observed-state.ts";
import { isHeld, miss, type Policy, rest, type Step, type Timing } from "./step.ts";
import { aboutBackground, aboutStall } from "./watchdogs.ts";

/** An agent that was handed a letter mid-turn starts on it as soon as the turn ends. */
const QUEUE_SETTLE_MS = 5_000;
/** A turn's last row can reach the transcript after the agent has gone idle. */
const RECORD_LAG_MAX_MS = 1_000;
/** With nothing to deliver, how soon a new turn, a dialog or a turn's end is noticed. */
const BUSY_LOOK_INTERVAL_MS = 500;
const IDLE_LOOK_INTERVAL_MS = 2_000;

export function whileRunning(
  session: Session,
  launch: Launch,
  terminal: TerminalInfo,
  observed: ObservedState,
  policy: Policy,
): Step {
  const { abort } = session;
  if (abort !== null && isLaunchAborted(session, launch)) {
    return { ...end(terminal, "aborted"), force: abort.force, orphans: true };
  }
  const halted = isHeld(session, policy);
  const attempt = openAttempt(session);
  const forced = nextItem(session);
  if (forced?.dispatch.force && !halted && !attempt?.entry.messages.includes(forced.id)) {
    if (forced.dispatch.afresh) return { ...end(terminal, "it is tried afresh"), orphans: true };
    if (!isBetweenTurns(observed.agent)) return end(terminal, "a follow-up was forced");
  }
  if (isCommand(session)) return aboutDeadlock(session, observed.now, policy) ?? rest(null);

  const trouble =
    liftBlock(session, observed) ??
    liftFault(session, observed) ??
    aboutDialog(session, observed, policy) ??
    aboutStall(session, launch, observed, policy);
  if (trouble !== null) return trouble;
  if (
    attempt?.entry.via === "warm" &&
    observed.letter === "unsent" &&
    isHalted(session, policy.halt)
  ) {
    return miss(session, attempt, observed.now, "the fleet was halted", false);
  }
  if (attempt !== null) return whileUnrecorded(session, attempt, terminal, observed, policy);

  const surrender = giveUp(session, observed.now);
  if (surrender !== null) return surrender;
  const messages = halted ? [] : nextTurn(session);
  if (isBetweenTurns(observed.agent))
    return betweenTurns(session, messages, terminal, observed, policy);

  const canHear = isInTurn(observed.agent) && !halted && !observed.hearsOnlyBetweenTurns;
  const told = canHear ? messagesForNextStep(session) : [];
  if (told.length > 0) return { do: "send", terminal: terminal.id, messages: told, inTurn: true };
  // Holding the turn until the agent is free is what lets wakes pile up into one.
  return messages.length > 0 || isUnanswered(session)
    ? { do: "watch" }
    : rest(BUSY_LOOK_INTERVAL_MS);
}

/** A missing receipt is not yet a loss: an agent may hold a letter through a turn or a dialog. */
function whileUnrecorded(
  session: Session,
  attempt: Attempt,
  terminal: TerminalInfo,
  observed: ObservedState,
  timing: Timing,
): Step {
  const { agent, letter, now, unchangedMs } = observed;
  if (letter === "unsent") return { do: "post", attempt };
  const stuck = attempt.entry.via === "cold" && dialogOf(observed) !== null;
  if (stuck && hasEnded(session)) return restart(terminal, "it failed at a dialog");
  // An agent with work in the background will take another turn, and must not lose that work.
  if (agent?.state !== "waiting") return { do: "watch" };

  if (letter === "taken" && agent.since > attempt.entry.at && unchangedMs >= QUEUE_SETTLE_MS) {
    return miss(session, attempt, now, "the agent went idle without it");
  }
  // Nothing shows whether this process will still take it. Once it is gone, its record is final.
  const patienceMs = attempt.entry.via === "cold" ? START_PATIENCE_MS : timing.patienceMs;
  return unchangedMs >= patienceMs
    ? restart(terminal, "the agent is idle and has not taken its turn")
    : { do: "watch" };
}

function betweenTurns(
  session: Session,
  news: string[],
  terminal: TerminalInfo,
  observed: ObservedState,
  policy: Policy,
): Step {
  // How the last turn ended is read before the next one can bury it.
  if (observed.record.midTurn && observed.unchangedMs < RECORD_LAG_MAX_MS) return { do: "watch" };
  const ending = markerReport(session, observed) ?? noteFault(session, observed, policy);
  if (ending !== null) return ending;
  const fault = afterFault(session, observed.now);
  if (fault !== null && "waitMs" in fault)
    return rest(Math.min(fault.waitMs, IDLE_LOOK_INTERVAL_MS));
  const messages = fault === null || isHeld(session, policy) ? news : [fault.notice, ...news];

  const inUse = terminal.viewers > 0 || observed.agent?.state !== "waiting";
  const text = turnText(session, messages) ?? "";
  if (observed.commandsAtLaunch && !inUse && slashCommandIn(text) !== null) {
    return end(terminal, "the next turn is a slash command");
  }
  // Ending the process would cost its background tasks, or a line that a person has half typed.
  const isDisposable =
    observed.agent?.state === "waiting" && (terminal.viewers === 0 || terminal.hasDraft === false);
  if (observed.disownsWarmTurns && isDisposable && holdsUsersWords(session, messages)) {
    return end(terminal, "the next turn is the user's");
  }
  const fits = text.length <= WARM_LENGTH_MAX;
  if (!fits && !inUse) return end(terminal, "the next turn is too long to go in warm");
  // An item that must wait for a restart holds up no wake.
  const warm = fits ? messages : messages.filter((id) => id !== nextItem(session)?.id);
  if (warm.length > 0) return { do: "send", terminal: terminal.id, messages: warm };
  // A finished agent's background task, such as a dev server, does not keep its place either.
  const isNeeded = hasEnded(session)
    ? terminal.viewers > 0 || liveChildren(session).length > 0
    : inUse;
  if (!isNeeded && !isUnanswered(session) && parksAtOnce(session))
    return end(terminal, "it has nothing to do");
  if (inUse) return aboutBackground(session, observed, policy) ?? rest(IDLE_LOOK_INTERVAL_MS);

  const { now, unchangedMs: restedMs } = observed;
  const stop = { now, restedMs, lastMessage: lastMessageIn(observed) };
  const sequel = challenge(session, observed) ?? afterStop(session, stop, policy);
  if (sequel?.do === "ask") return { do: "send", terminal: terminal.id, messages: [sequel.notice] };
  if (sequel !== null && sequel.do !== "rest") return sequel;

  // A finished session is woken only warm, so it keeps its process for children that it has since.
  const parkable = !hasEnded(session) || liveChildren(session).length === 0;
  if (parkable && restedMs >= policy.parkAfterMs) return end(terminal, "idle");
  const parkInMs = parkable ? policy.parkAfterMs - restedMs : Infinity;
  return rest(Math.min(sequel?.forMs ?? Infinity, parkInMs, IDLE_LOOK_INTERVAL_MS));
}

/** Makes way for a cold delivery, but never under a person's hands. */
function restart(terminal: TerminalInfo, reason: string): Step {
  return terminal.viewers > 0 ? { do: "watch" } : end(terminal, reason);
}

function end(terminal: TerminalInfo, reason: string): Step & { do: "end" } {
  return { do: "end", terminal: terminal.id, force: false, orphans: false, reason };
}
