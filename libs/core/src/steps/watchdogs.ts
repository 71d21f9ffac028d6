import { headerFor, type Launch, type Session } from "../ledger/state.ts";
import {
  finalReports,
  hasEnded,
  isAbout,
  isLaunchAborted,
  isSilent,
  latestItem,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { armedWaits, childrenAtWork, isWaiting } from "../sessions/waiting.ts";
import { oneLine } from "../text.ts";
import { isHalted, nextTurn } from "../wakes/turn.ts";
import { lastMessageIn } from "./gate.ts";
import { isInTurn, type ObservedState } from "./observed-state.ts";
import { type Policy, record, rest, type Step, speakAgain, type Timing, unblock } from "./step.ts";

/** How often one item's agent is replaced for going silent before the item fails. */
const STALL_REFIRES_MAX = 3;
/** A pull session is blocked after one stall period of silence, and fails after this many more. */
const PULL_SILENCES_MAX = 2;
const LOOK_INTERVAL_MS = 1_000;
const CAUSE_LENGTH_MAX = 500;

/** For an agent that is silent in mid-turn. Never for one that waits, is blocked or cannot be seen. */
export function aboutStall(
  session: Session,
  launch: Launch,
  { agent, terminal, silentMs, now }: ObservedState,
  timing: Timing,
): Step | null {
  const { terminal: id } = launch;
  const end: Step = { do: "end", terminal: id, force: false, orphans: true, reason: "stalled" };
  if (launch.stalled) return end;
  if (!isInTurn(agent) || terminal?.viewers !== 0 || silentMs < timing.stallAfterMs) return null;
  if (childrenAtWork(session).length + armedWaits(session).length > 0) return null;
  // With no open item there is nothing to resume, but the process must make way for the next one.
  const item = openItem(session);
  if (item === null) return end;
  if (standingBlock(session) !== null && nextTurn(session).length === 0) return null;

  if (item.stalls >= STALL_REFIRES_MAX && finalReports(item).length === 0) {
    const text = `The agent went silent in mid-turn again, after ${STALL_REFIRES_MAX} restarts.`;
    return speakAgain(session, item, now, "stalled", "failed", text);
  }
  return record({ ...headerFor(session, now, item), type: "stall", terminal: launch.terminal });
}

/** A task in the background explains a stop, but one that never ends must not hide it for ever. */
export function aboutBackground(
  session: Session,
  observed: ObservedState,
  timing: Timing,
): Step | null {
  const item = openItem(session);
  if (
    item === null ||
    observed.terminal?.viewers !== 0 ||
    observed.unchangedMs < timing.backgroundLimitMs
  )
    return null;
  const explained =
    isWaiting(session) || isSilent(session, [item.id]) || finalReports(item).length > 0;
  if (explained || standingBlock(session) !== null) return null;
  const text = `It has only a background task to wait for, and that does not end. Its last message:\n${lastMessageIn(observed)}`;
  return speakAgain(session, item, observed.now, "stuck", "blocked", text);
}

/** All that can be seen of a pull session is its log: each fetch, acknowledgement and report. */
export function whilePulled(
  session: Session,
  { now, unchangedMs }: ObservedState,
  policy: Policy,
): Step {
  const item = openItem(session) ?? latestItem(session);
  // With no task and no parent, nobody waits for it. Its news is kept until its agent is back.
  if (session.first.dispatch.prompt === null && session.spec.parent === null) return rest(null);
  if (
    hasEnded(session) ||
    item.reports.at(-1)?.kind === "failed" ||
    isHalted(session, policy.halt)
  ) {
    return rest(null);
  }
  const block = standingBlock(session);
  const unfetched = openAttempt(session) !== null || nextTurn(session).length > 0;
  if (!unfetched && (isWaiting(session) || block?.by === "agent")) return rest(null);

  const warned = block?.by === "runner";
  const limitMs = policy.stallAfterMs * (warned ? PULL_SILENCES_MAX : 1);
  // Each look saves how long it has been silent, so that a restart of the runner does not reset that.
  if (unchangedMs < limitMs) return rest(Math.min(limitMs - unchangedMs, limitMs / 4));
  const text = "The agent has gone silent: it has neither fetched, acknowledged nor reported.";
  return (
    speakAgain(session, item, now, "silent", warned ? "failed" : "blocked", text) ?? rest(null)
  );
}

/**
 * While an agent's record cannot be read, as when a new version has changed its form, nothing is
 * sent, sent again or concluded. If that lasts, it is said once. Null when the usual rules apply.
 */
export function aboutIllegible(
  session: Session,
  launch: Launch,
  { illegible, silentMs, now }: ObservedState,
  timing: Timing,
): Step | null {
  const block = standingBlock(session);
  if (illegible === undefined) {
    return block !== null && isAbout(block, "illegible") ? unblock(session, block, now) : null;
  }
  // A process can be ended without reading its record.
  const nothingOwed = openAttempt(session) === null && nextTurn(session).length === 0;
  if (isLaunchAborted(session, launch) || (hasEnded(session) && nothingOwed)) return null;

  const item = openItem(session) ?? nextItem(session);
  const due = item !== null && block === null && silentMs >= timing.patienceMs;
  const text = `Bestir cannot tell what this agent has heard, and sends it nothing until it can. \`bestir doctor\` says whether its version is a tested one. ${oneLine(illegible, CAUSE_LENGTH_MAX)}`;
  const report = due ? speakAgain(session, item, now, "illegible", "blocked", text) : null;
  return report ?? rest(LOOK_INTERVAL_MS);
}
