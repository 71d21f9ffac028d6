import type { Session } from "../ledger/state.ts";
import { openApprovals } from "../sessions/approvals.ts";
import { isAbout, nextItem, openItem, standingBlock } from "../sessions/session.ts";
import { excerpt, oneLine } from "../text.ts";
import { DIALOG_SETTLE_MS } from "./approvals.ts";
import type { ObservedState } from "./observed-state.ts";
import { type Step, speakAgain, type Timing, unblock } from "./step.ts";

/** How long an agent may still seem to be at a dialog that has been answered. */
const CLOSING_MS = 5_000;
const DIALOG_NAME_LENGTH_MAX = 100;
const DIALOG_LINES_MAX = 20;
const DIALOG_LENGTH_MAX = 2_000;
/** A rule with fewer lines than this below it lies within a dialog, and is not its top. */
const DIALOG_LINES_MIN = 4;
const RULE = /^[\s╭┌]*[─▔━]{20,}/;
const FRAME = /[\u2500-\u259f]+/g;
/** What agents call a dialog when they do not say which. */
const NAMELESS = /^(dialog( open)?|a question|a start-up question)$/;
/** Start-up hooks and servers can hold back a new process's first prompt for this long. */
export const START_PATIENCE_MS = 120_000;

/** The dialog that an agent stands at. One that never starts is taken to be at one that we do not know. */
export function dialogOf({ agent, dialog, terminal, now }: ObservedState): string | null {
  if (agent !== null)
    return agent.state === "awaiting_user" ? (agent.asking ?? "a question") : null;
  const overdue = terminal !== null && now - terminal.startedAt > START_PATIENCE_MS;
  return dialog ?? (overdue ? "an unknown start-up screen" : null);
}

/** The words of the dialog that a screen ends in, without its frame. */
export function dialogWordsOn(screen: string): string {
  const lines = screen.split("\n").filter((line) => /[^\s\u2502\u2503]/.test(line));
  const top = lines.slice(0, -DIALOG_LINES_MIN).findLastIndex((line) => RULE.test(line));
  const words = lines
    .slice(top + 1)
    .map((line) => line.replace(FRAME, " ").replace(/ +/g, " ").trim());
  return excerpt(words.filter(Boolean).slice(-DIALOG_LINES_MAX).join("\n"), DIALOG_LENGTH_MAX);
}

export function stoppedAt(dialog: string): string {
  if (NAMELESS.test(dialog)) return "Stopped at a dialog";
  return `Stopped at the dialog "${oneLine(dialog, DIALOG_NAME_LENGTH_MAX)}"`;
}

/** Views say this from first sight of a dialog, before its words have been read. */
export function dialogNotice(session: Session, dialog: string): string {
  return `${stoppedAt(dialog)}, which a person must answer: bestir attach ${session.id}`;
}

/** Blocks the session at a dialog that only its terminal can answer, and fails a launch left at one. */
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
  // A person who is attached sees the dialog.
  if (name === null || item === null || terminal?.viewers !== 0) return null;
  const closedMs = now - (session.approvals.at(-1)?.closing?.at ?? 0);
  if (observed.approvals?.open.length || (closedMs >= 0 && closedMs < CLOSING_MS)) return null;

  const words = dialogWordsOn(observed.dialogScreen ?? "");
  const say = (kind: "blocked" | "failed", line: string): Step | null =>
    speakAgain(session, item, now, "dialog", kind, `${line}\n${words}`.trimEnd());
  if (standingBlock(session) === null) {
    if (item.reports.at(-1)?.kind === "failed" || unchangedMs < DIALOG_SETTLE_MS) return null;
    return say("blocked", dialogNotice(session, name));
  }
  if (!launching || unchangedMs < timing.dialogLimitMs) return null;
  return say("failed", `${stoppedAt(name)} at its launch, and nobody answered.`);
}

/** Ends a blocked episode that the agent has left by itself, so that the next one is news again. */
export function liftBlock(session: Session, { agent, terminal, now }: ObservedState): Step | null {
  const block = standingBlock(session);
  if (block === null || agent === null) return null;
  const lifted = isAbout(block, "dialog")
    ? agent.state !== "awaiting_user" ||
      terminal?.exit !== null ||
      openApprovals(session).length > 0
    : agent.state === "thinking" && agent.since > block.at;
  return lifted ? unblock(session, block, now) : null;
}
