// The runner's part in an approval: store it, time it, hand the agent its decision, and close it.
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
import { oneLine, visibleText } from "../text.ts";
import type { ObservedState, SeenApproval } from "./observed-state.ts";
import { record, type Step, type Timing } from "./step.ts";

/** One of the user's own hooks may answer a dialog a moment after it opens. */
export const DIALOG_SETTLE_MS = 500;
/** A person who pressed a key this recently is taken to be at the terminal. */
const PRESENCE_MS = 60_000;
const PARTS_MAX = 12;
const OPTIONS_MAX = 12;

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
