import { headerFor, type Session } from "../ledger.ts";
import { nextItem, openItem, standingBlock } from "../session.ts";
import { oneLine } from "../text.ts";
import type { Sight } from "./sight.ts";
import { record, type Step, speakAgain, type Timing } from "./step.ts";

/** One of the user's own hooks may answer a dialog a moment after it opens. */
const DIALOG_SETTLE_MS = 500;
const DIALOG_NAME_LENGTH_MAX = 100;

/** Tells the parent of a dialog, which only a person may answer, and fails a launch left at one. */
export function aboutDialog(session: Session, sight: Sight, timing: Timing): Step | null {
  const { agent, dialog, now, unchangedMs, terminal } = sight;
  const asking = agent?.state === "awaiting_user" ? (agent.asking ?? "a question") : null;
  const name = dialog ?? asking;
  const item = openItem(session) ?? nextItem(session);
  // A person who is attached sees the dialog, so nobody's turn is spent on it.
  if (name === null || item === null || terminal?.viewers !== 0) return null;

  const stopped = `Stopped at the dialog "${oneLine(name, DIALOG_NAME_LENGTH_MAX)}"`;
  if (standingBlock(session) === null) {
    if (item.reports.at(-1)?.kind === "failed" || unchangedMs < DIALOG_SETTLE_MS) return null;
    const text = `${stopped}, which a person must answer: bestir attach ${session.id}`;
    return speakAgain(session, item, now, "dialog", "blocked", text);
  }
  if (dialog === null || unchangedMs < timing.dialogLimitMs) return null;
  return speakAgain(
    session,
    item,
    now,
    "dialog",
    "failed",
    `${stopped} at its launch, and nobody answered.`,
  );
}

/** Ends a blocked episode that the agent has left by itself, so that the next one is news again. */
export function liftBlock(session: Session, { agent, terminal, now }: Sight): Step | null {
  const block = standingBlock(session);
  if (block === null || agent === null) return null;
  const lifted = block.id.startsWith("dialog-")
    ? agent.state !== "awaiting_user" || terminal?.exit !== null
    : agent.state === "thinking" && agent.since > block.at;
  const header = { ...headerFor(session, now), item: block.item };
  return lifted ? record({ ...header, type: "unblock", report: block.id }) : null;
}
