import type { AbortEntry, HaltMode } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import { isAborted, latestItem, openAttempt, openItem } from "../sessions/session.ts";

/** Under `stop`, work that has begun is aborted. Work that is only queued stays queued. */
export function abortForHalt(session: Session, halt: HaltMode, at: number): AbortEntry | null {
  const item = latestItem(session);
  if (halt !== "stop" || item.outcome !== null || isAborted(session, item)) return null;
  if (openItem(session) === null && openAttempt(session) === null) return null;
  const abort = { id: `halt-${item.id}`, from: null, force: false, halt: true };
  return { ...headerFor(session, at, item), type: "abort", ...abort };
}
