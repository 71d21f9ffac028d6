import { headerFor, type Session } from "../ledger/state.ts";
import { isAbout, nextItem, openItem, standingBlock } from "../sessions/session.ts";
import { oneLine } from "../text.ts";
import type { ObservedState } from "./observed-state.ts";
import { record, type Step, speakAgain, type Timing } from "./step.ts";

/** One of the user's own hooks may answer a dialog a moment after it opens. */
const DIALOG_SETTLE_MS = 500;
const DIALOG_NAME_LENGTH_MAX = 100;
/** Start-up hooks and servers can hold back a new process's first prompt for this long. */
export const START_PATIENCE_MS = 120_000;

/** The dialog that an agent stands at. One that never starts is taken to be at one that we do not know. */
export function dialogOf({ agent, dialog, terminal, now }: ObservedState): string | null {
  if (agent !== null)
    return agent.state === "awaiting_user" ? (agent.asking ?? "a question") : null;
  const overdue = terminal !== null && now - terminal.startedAt > START_PATIENCE_MS;
  return dialog ?? (overdue ? "an unknown start-up screen" : null);
}

function stoppedAt(dialog: string): string {
  return `Stopped at the dialog "${oneLine(dialog, DIALOG_NAME_LENGTH_MAX)}"`;
}

/** Views say this from first sight of a dialog, so that they do not change when it is reported. */
export function dialogNotice(session: Session, dialog: string): string {
  return `${stoppedAt(dialog)}, which a person must answer: bestir attach ${session.id}`;
}

/** Tells the parent of a dialog, which only a person may answer, and fails a launch left at one. */
export function aboutDialog(
  session: Session,
  observed: ObservedState,
  timing: Timing,
): Step | null {
  const { now, unchangedMs, terminal } = observed;
  const launching = session.launch?.attempt.result === null;
  // Once an agent has started, not seeing it is no evidence of anything.
  const name = launching || observed.agent !== null ? dialogOf(observed) : null;
  const item = openItem(session) ?? nextItem(session);
  // A person who is attached sees the dialog, so nobody's turn is spent on it.
  if (name === null || item === null || terminal?.viewers !== 0) return null;

  if (standingBlock(session) === null) {
    if (item.reports.at(-1)?.kind === "failed" || unchangedMs < DIALOG_SETTLE_MS) return null;
    return speakAgain(session, item, now, "dialog", "blocked", dialogNotice(session, name));
  }
  if (!launching || unchangedMs < timing.dialogLimitMs) return null;
  return speakAgain(
    session,
    item,
    now,
    "dialog",
    "failed",
    `${stoppedAt(name)} at its launch, and nobody answered.`,
  );
}

/** Ends a blocked episode that the agent has left by itself, so that the next one is news again. */
export function liftBlock(session: Session, { agent, terminal, now }: ObservedState): Step | null {
  const block = standingBlock(session);
  if (block === null || agent === null) return null;
  const lifted = isAbout(block, "dialog")
    ? agent.state !== "awaiting_user" || terminal?.exit !== null
    : agent.state === "thinking" && agent.since > block.at;
  const header = { ...headerFor(session, now), item: block.item };
  return lifted ? record({ ...header, type: "unblock", report: block.id }) : null;
}
