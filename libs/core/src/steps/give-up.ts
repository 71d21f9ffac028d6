import type { DropEntry, ReportEntry, Wake } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import {
  currentLaunch,
  deliveryState,
  hasEnded,
  isAborted,
  latestItem,
  openAttempt,
  queuedWakes,
  wasGivenUp,
} from "../sessions/session.ts";
import { whyOutdated, whyUnwanted } from "../wakes/wakes.ts";
import { record, type Step, speakFor } from "./step.ts";

/** How often a message may miss before it is dead. */
export const DELIVERY_TRIES_MAX = 5;

/** Drops the messages that have used up their tries, are out of date, or are for a session that has ended. */
export function giveUp(session: Session, now: number): Step | null {
  const header = headerFor(session, now);
  const last = session.attempts.at(-1);
  if (last?.result?.type === "miss") {
    const dead = last.entry.messages.filter(
      (id) =>
        deliveryState(session, id) === "queued" &&
        (session.deliveries.get(id)?.misses ?? 0) >= DELIVERY_TRIES_MAX,
    );
    if (dead.length > 0) {
      const id = `dead-${last.entry.attempt}-${session.id}`;
      const reason = `The agent could not be reached in ${DELIVERY_TRIES_MAX} tries. The last one ended with:\n${last.result.reason}`;
      return (
        speakFor(session, latestItem(session), now, id, "failed", reason) ??
        record({ ...header, type: "drop", id, messages: dead, state: "dead", reason })
      );
    }
  }
  if (wasGivenUp(session))
    return drop(session, queuedWakes(session), "dead", "the session had failed", now);
  return (
    drop(session, unwantedWakes(session), "suppressed", "the session has ended", now) ??
    dropOutdated(session, now)
  );
}

function drop(
  session: Session,
  wakes: Wake[],
  state: DropEntry["state"],
  reason: string,
  now: number,
): Step | null {
  // A message that is being sent may still arrive, so it is not dropped.
  const sent = openAttempt(session)?.entry.messages ?? [];
  const messages = wakes
    .map(({ id }) => id)
    .filter((id) => !sent.includes(id) || hasEnded(session));
  if (messages.length === 0) return null;
  // A wake that was retried can be dropped again, and each drop needs a subject of its own.
  const id = `${session.items.length}-${session.attempts.length}-${messages[0]}`;
  return record({ ...headerFor(session, now), type: "drop", id, messages, state, reason });
}

function dropOutdated(session: Session, now: number): Step | null {
  for (const wake of queuedWakes(session)) {
    const reason = whyOutdated(session, wake);
    const step = reason === null ? null : drop(session, [wake], "suppressed", reason, now);
    if (step !== null) return step;
  }
  return null;
}

/** A wake for a session that has ended launches nothing. */
function unwantedWakes(session: Session): Wake[] {
  if (!hasEnded(session) && !isAborted(session, latestItem(session))) return [];
  return queuedWakes(session).filter((wake) => {
    const child = session.children.find(({ id }) => id === wake.about.id);
    if (child === undefined || currentLaunch(session) === null) return true;
    return whyUnwanted(session, latestItem(child)) !== null;
  });
}

/** Fails the item before any agent is started for it. */
export function setupFailed(session: Session, text: string, now: number): ReportEntry {
  const item = latestItem(session);
  const header = headerFor(session, now, item);
  return { ...header, type: "report", id: `setup-${item.id}`, kind: "failed", by: "runner", text };
}

/** For a runner whose claim says that the session has had all its revivals. */
export function revivalsSpent(session: Session, now: number): ReportEntry {
  return {
    ...headerFor(session, now, latestItem(session)),
    type: "report",
    id: `spent-${session.attempts.length}-${session.id}`,
    kind: "failed",
    by: "runner",
    limit: "revivals",
    text: `The agent died in the middle of a turn, after its limit of ${session.spec.exits.revivals} revivals. \`bestir screen ${session.id}\` shows how; \`bestir send\` resumes it.`,
  };
}
