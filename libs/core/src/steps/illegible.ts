import type { Launch, Session } from "../ledger/state.ts";
import {
  hasEnded,
  isAbout,
  isLaunchAborted,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { oneLine } from "../text.ts";
import { nextTurn } from "../wakes/turn.ts";
import type { ObservedState } from "./observed-state.ts";
import { rest, type Step, speakAgain, type Timing, unblock } from "./step.ts";

const LOOK_INTERVAL_MS = 1_000;
const CAUSE_LENGTH_MAX = 500;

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
