import type { TerminalInfo } from "@bestir/protocol";
import type { Attempt, Launch, Session } from "../ledger.ts";
import {
  isCommand,
  isUnanswered,
  latestItem,
  liveChildren,
  nextItem,
  openAttempt,
  openItem,
} from "../session.ts";
import { nextTurn, turnText, WARM_LENGTH_MAX } from "../turn.ts";
import { giveUp } from "./give-up.ts";
import { isBetweenTurns, type Sight } from "./sight.ts";
import { miss, rest, type Step, speakFor, type Timing } from "./step.ts";

/** An agent that was handed a letter mid-turn starts on it as soon as the turn ends. */
const QUEUE_SETTLE_MS = 5_000;
/** A new process looks idle while its start-up hooks and servers hold back the first prompt. */
const START_PATIENCE_MS = 120_000;
const LINGER_CHECK_MIN_MS = 250;

export function whileRunning(
  session: Session,
  launch: Launch,
  terminal: TerminalInfo,
  sight: Sight,
  timing: Timing,
): Step {
  const { abort } = session;
  if (abort !== null && abort.seq > launch.attempt.entry.seq) {
    return { do: "end", terminal: terminal.id, force: abort.force, reason: "aborted" };
  }
  if (isCommand(session)) return rest(null);
  const attempt = openAttempt(session);
  if (attempt !== null) return whileUnrecorded(session, attempt, terminal, sight, timing);

  const surrender = giveUp(session, sight.now);
  if (surrender !== null) return surrender;
  const messages = nextTurn(session);
  if (messages.length === 0) return whileIdle(session, terminal, sight, timing);
  // Holding the turn until the agent is free is what lets wakes pile up into one.
  if (!isBetweenTurns(sight.agent)) return { do: "watch" };
  if ((turnText(session, messages) ?? "").length > WARM_LENGTH_MAX) {
    return restart(terminal, "the next turn is too long to go in warm");
  }
  return { do: "send", terminal: terminal.id, messages };
}

/** A missing receipt is not yet a loss: an agent may hold a letter through a turn or a dialog. */
function whileUnrecorded(
  session: Session,
  attempt: Attempt,
  terminal: TerminalInfo,
  { agent, dialog, letter, now, unchangedMs }: Sight,
  timing: Timing,
): Step {
  if (letter === "unsent") return { do: "post", attempt };
  if (dialog !== null) {
    const text = `Stopped at the dialog "${dialog}", which a person must answer: bestir attach ${session.id}`;
    const item = openItem(session) ?? nextItem(session);
    const report = item && speakFor(session, item, now, `dialog-${terminal.id}`, "blocked", text);
    if (report) return report;
  }
  // An agent with work in the background will take another turn, and must not lose that work.
  if (dialog !== null || agent?.state !== "waiting") return { do: "watch" };

  if (letter === "taken" && agent.since > attempt.entry.at && unchangedMs >= QUEUE_SETTLE_MS) {
    return miss(session, attempt, now, "the agent went idle without it");
  }
  // Nothing shows whether this process will still take it. Once it is gone, its record is final.
  const patienceMs = attempt.entry.via === "cold" ? START_PATIENCE_MS : timing.patienceMs;
  return unchangedMs >= patienceMs
    ? restart(terminal, "the agent is idle and has not taken its turn")
    : { do: "watch" };
}

function whileIdle(session: Session, terminal: TerminalInfo, sight: Sight, timing: Timing): Step {
  const { outcome } = latestItem(session);
  const { agent, now } = sight;
  const watching = isUnanswered(session);
  if (outcome === null) return watching ? { do: "watch" } : rest(null);

  const inUse =
    agent?.state !== "waiting" || terminal.viewers > 0 || liveChildren(session).length > 0;
  const idleMs = inUse ? 0 : now - Math.max(agent.since, outcome.at);
  if (!inUse && idleMs >= timing.lingerMs) {
    return { do: "end", terminal: terminal.id, force: false, reason: "finished and idle" };
  }
  return watching ? { do: "watch" } : rest(Math.max(timing.lingerMs - idleMs, LINGER_CHECK_MIN_MS));
}

/** Makes way for a cold delivery, but never under a person's hands. */
function restart(terminal: TerminalInfo, reason: string): Step {
  if (terminal.viewers > 0) return { do: "watch" };
  return { do: "end", terminal: terminal.id, force: false, reason };
}
