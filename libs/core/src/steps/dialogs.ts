// An agent that stops to ask. The runner stores an approval, times it, hands the agent its decision
// and closes it. At any other dialog it blocks the session.
import {
  APPROVAL_LENGTH_MAX,
  type AskedApproval,
  CHOICE_LENGTH_MAX,
  type ClosingEntry,
  type DecisionEntry,
} from "@bestir/protocol";
import { type Approval, headerFor, type Session } from "../ledger/state.ts";
import { awakeMs } from "../limits/limits.ts";
import { decisionsOf, forAgent, openApprovals, timeoutReason } from "../sessions/approvals.ts";
import { isAbout, nextItem, openItem, standingBlock } from "../sessions/session.ts";
import { excerpt, oneLine, visibleText } from "../text.ts";
import type { ObservedState, SeenApproval } from "./observed-state.ts";
import { record, type Step, speakAgain, type Timing, unblock } from "./step.ts";

/** One of the user's own hooks may answer a dialog a moment after it opens. */
const DIALOG_SETTLE_MS = 500;
/** A person who pressed a key this recently is taken to be at the terminal. */
const PRESENCE_MS = 60_000;
const PARTS_MAX = 12;
const OPTIONS_MAX = 12;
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

export function aboutApprovals(
  session: Session,
  observed: ObservedState,
  timing: Timing,
): Step | null {
  const { approvals, terminal, now } = observed;
  // An agent that cannot be seen has withdrawn nothing.
  if (approvals === undefined || terminal === null) return null;
  for (const approval of openApprovals(session)) {
    const seen = approvals.open.find(({ id }) => id === approval.entry.id);
    const close = (how: ClosingEntry["how"]): Step =>
      record({ ...headerFor(session, now), type: "closing", approval: approval.entry.id, how });
    if (approvals.taken.includes(approval.entry.id)) return close("taken");
    if (terminal.exit !== null) continue;
    if (seen === undefined) return close("terminal");
    const decisions = decisionsOf(approval)?.map((one) => forAgent(approval, one)) ?? null;
    if (decisions !== null) {
      return observed.unchangedMs < timing.patienceMs
        ? { do: "decide", approval: approval.entry, decisions }
        : close("lost");
    }
    if (isForTheTerminal(seen, observed))
      return { do: "decide", approval: approval.entry, decisions: null };
    const decision = ownDecision(session, approval, observed);
    if (decision !== null) return record(decision);
  }
  const fresh = approvals.open.find(({ asked }) => asked !== undefined);
  if (!fresh?.asked || terminal.exit !== null || observed.unchangedMs < DIALOG_SETTLE_MS)
    return null;
  const { id, name, asked } = fresh;
  const place = { type: "approval", id, name, terminal: terminal.id } as const;
  return record({
    ...headerFor(session, now),
    ...place,
    ...bounded(asked),
    fingerprint: asked.fingerprint,
  });
}

/** A dialog that the agent holds back until Bestir has answered is let through for a person who is there. */
function isForTheTerminal({ isHidden }: SeenApproval, { terminal, now }: ObservedState): boolean {
  return isHidden && !!terminal?.viewers && now - (terminal.keyAt ?? 0) < PRESENCE_MS;
}

/** Bestir allows only what a person has allowed for the session, which a new process has forgotten. */
function ownDecision(
  session: Session,
  approval: Approval,
  { now, sleeps }: ObservedState,
): DecisionEntry | null {
  const { id, kind, parts, at, fingerprint } = approval.entry;
  const part = parts.findIndex((_, index) => !approval.decisions.has(index));
  const about = { ...headerFor(session, now), type: "decision", approval: id, part } as const;
  const isAllowed = session.approvals.some(
    ({ entry, decisions, closing }) =>
      entry.fingerprint === fingerprint &&
      closing?.how === "taken" &&
      decisions.get(0)?.choice === "allow-session",
  );
  if (isAllowed) return { ...about, choice: "allow-session", by: "earlier" };
  const { permissionMs } = session.spec.exits;
  if (permissionMs === undefined || awakeMs(at, now, sleeps) < permissionMs) return null;
  return { ...about, choice: "deny", by: "timeout", reason: timeoutReason(kind, permissionMs) };
}

function bounded({ kind, parts, widerScope, takesNoReason }: AskedApproval): AskedApproval {
  const kept = parts.slice(0, PARTS_MAX);
  const lengthMax = Math.floor(APPROVAL_LENGTH_MAX / kept.length);
  const cut = (whole: string): string => {
    const text = visibleText(whole);
    if (text.length <= lengthMax) return text;
    const rest = `[${text.length - lengthMax} more characters are shown only in its terminal.]`;
    return `${visibleText(text.slice(0, lengthMax))}\n${rest}`;
  };
  return {
    kind,
    takesNoReason,
    parts: kept.map(({ text, options, multiple }) => ({
      text: cut(text),
      options: options?.slice(0, OPTIONS_MAX).map((option) => oneLine(option, CHOICE_LENGTH_MAX)),
      multiple,
    })),
    widerScope: widerScope && visibleText(widerScope.slice(0, APPROVAL_LENGTH_MAX / 10)),
  };
}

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
