import type { AttemptEntry, HaltMode, Handout, MissEntry } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import { hasEnded, itemIn, openAttempt, wakesIn } from "../sessions/session.ts";
import { wakeView } from "../views/sessions.ts";
import { attemptEntry, isHalted, nextTurn, turnText } from "./turn.ts";

/** Cancels a turn whose item was closed before the agent acknowledged it. */
export function staleHandout(session: Session, at: number): MissEntry | null {
  const open = openAttempt(session)?.entry;
  if (open === undefined || !itemIn(session, open.messages)?.outcome) return null;
  const why = { counts: false, reason: "its item ended before it was acknowledged" };
  return { ...headerFor(session, at), type: "miss", attempt: open.attempt, ...why };
}

/** The attempt to store before a pull session is handed its next turn, if it has one to come. */
export function pullAttempt(session: Session, halt: HaltMode, at: number): AttemptEntry | null {
  if (hasEnded(session) || openAttempt(session) !== null || isHalted(session, halt)) return null;
  const messages = nextTurn(session);
  if (messages.length === 0) return null;
  // It has no process to fence, and no terminal. The attempt's own subject admits one writer.
  const fence = { id: session.id, epoch: 0 };
  return attemptEntry(session, at, { via: "warm", fence, terminal: session.id, messages });
}

/** The turn that a pull session has been handed and has not acknowledged. */
export function handoutOf(session: Session): Handout {
  const ended = hasEnded(session);
  const attempt = ended ? undefined : openAttempt(session)?.entry;
  const messages = attempt?.messages ?? [];
  const item = itemIn(session, messages);
  return {
    session: session.id,
    delivery: attempt?.attempt ?? null,
    text: attempt === undefined ? null : turnText(session, messages),
    item: item === undefined ? null : { id: item.id, position: item.position },
    wakes: wakesIn(session, messages).map((wake) => wakeView(session, wake)),
    ended,
  };
}
