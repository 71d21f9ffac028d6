// When work is ended from outside: by its lifetime, its budget, a successor or a halt.
import { type AbortEntry, DEFAULT_EXITS, type HaltMode, type LimitName } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import { planOver } from "../plans/plan.ts";
import {
  hasEnded,
  isAborted,
  isPlan,
  latestItem,
  openAttempt,
  openItem,
  workOf,
} from "../sessions/session.ts";
import { spanOf } from "../text.ts";

/** Aborts the session's latest item. By default it is on nobody's word, and without force. */
export function abortEntry(
  session: Session,
  at: number,
  abort: Pick<AbortEntry, "id"> & Partial<AbortEntry>,
): AbortEntry {
  const header = headerFor(session, at, latestItem(session));
  return { ...header, type: "abort", from: null, force: false, ...abort };
}

/** Ends the session's work and its processes because of a limit. Null if that work is over. */
export function abortAtLimit(
  session: Session,
  limit: LimitName,
  text: string,
  at: number,
): AbortEntry | null {
  const item = latestItem(session);
  if (hasEnded(session) || isAborted(session, item)) return null;
  return abortEntry(session, at, { id: `${limit}-${item.id}`, reached: { limit, text } });
}

/** Ends a session whose place another has taken. A later follow-up may still reopen it. */
export function abortForSuccessor(session: Session, at: number): AbortEntry | null {
  const { successor } = session;
  const item = latestItem(session);
  const since = Math.max(item.dispatch.seq, session.abort?.seq ?? 0);
  if (successor === null || successor.first.dispatch.seq < since) return null;
  return abortEntry(session, at, { id: successor.id, successor: successor.id });
}

/**
 * It runs from the stored time of the dispatch. A task that waits its turn, in a plan or after others,
 * has its own from its start, or a limit meant for each task would end all that are still in line.
 */
function lifetimeOf(session: Session): { since: number; lengthMs: number } {
  const { dispatch, position } = workOf(session);
  const { lifetimeMs } = session.spec.exits;
  const isInLine =
    position === 0 && (planOver(session) !== null || session.dependencies.length > 0);
  if (!isInLine) return { since: dispatch.at, lengthMs: lifetimeMs };
  const startedAt = session.attempts[0]?.entry.at;
  return startedAt === undefined
    ? { since: dispatch.at, lengthMs: Math.max(lifetimeMs, DEFAULT_EXITS.lifetimeMs) }
    : { since: startedAt, lengthMs: lifetimeMs };
}

export function deadlineOf(session: Session): number {
  const { since, lengthMs } = lifetimeOf(session);
  return since + lengthMs;
}

export function lifetimeLeftMs(session: Session, now: number, sleeps: readonly Sleep[]): number {
  const { since, lengthMs } = lifetimeOf(session);
  return lengthMs - awakeMs(since, now, sleeps);
}

export function abortForLifetime(session: Session, at: number): AbortEntry | null {
  const text = `It reached its hard lifetime of ${spanOf(lifetimeOf(session).lengthMs)}. \`bestir send\` resumes it.`;
  return abortAtLimit(session, "lifetime", text, at);
}

/** Under `stop`, work that has begun is aborted. Work that is only queued stays queued, and so does a plan. */
export function abortForHalt(session: Session, halt: HaltMode, at: number): AbortEntry | null {
  const item = latestItem(session);
  if (halt !== "stop" || item.outcome !== null || isAborted(session, item)) return null;
  if (isPlan(session) || (openItem(session) === null && openAttempt(session) === null)) return null;
  return abortEntry(session, at, { id: `halt-${item.id}`, halt: true });
}

/** A stretch of the wall clock in which a machine did not run. */
export interface Sleep {
  readonly from: number;
  readonly to: number;
}

/** How long a machine has been awake since an instant. No limit runs against a sleeping laptop. */
export function awakeMs(since: number, now: number, sleeps: readonly Sleep[]): number {
  const overlap = ({ from, to }: Sleep): number => Math.min(to, now) - Math.max(from, since);
  const asleep = sleeps.reduce((sum, sleep) => sum + Math.max(overlap(sleep), 0), 0);
  return Math.max(now - since - asleep, 0);
}
