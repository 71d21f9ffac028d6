// What a session is waiting for: the results of its children, its armed waits, and wakes on their way.

import { withdrawnDone } from "../landing/withdrawn.ts";
import type { Item, Session, Wait } from "../ledger/state.ts";
import {
  hasEnded,
  openItem,
  queuedWakes,
  standingFault,
  uncheckedDone,
  wakeState,
} from "./session.ts";

/** Whether the session finished with `done --detach` after the child was given this item. */
export function isDetached(session: Session, item: Item): boolean {
  return item.dispatch.seq < session.detachedBefore;
}

/** The items of a child whose results go to the session. */
export function itemsOwed(session: Session, child: Session): Item[] {
  // A reviewer's verdict reaches the author as the result of a check.
  return child.spec.reviews ? [] : child.items.filter((item) => isOwed(session, item));
}

function isOwed(session: Session, item: Item): boolean {
  return item.outcome?.kind !== "superseded" && !isDetached(session, item);
}

/**
 * The children with an owed item that is `unheard`, oldest child first. A result that was suppressed
 * when minted, or has been recorded and was sent before the place `asOf`, is taken as heard.
 */
export function childrenOwing(
  session: Session,
  unheard: (item: Item) => boolean,
  asOf: number = Infinity,
): Session[] {
  if ((session.attempts.at(-1)?.entry.seq ?? 0) > asOf) {
    return session.children.filter((child) => itemsOwed(session, child).some(unheard));
  }
  const children = new Set<Session>();
  for (const [item, child] of session.backlog.unheard) {
    if (isOwed(session, item) && unheard(item)) children.add(child);
  }
  return [...children].sort((a, b) => a.first.dispatch.seq - b.first.dispatch.seq);
}

/** The children that have a result still to come. */
export function childrenAtWork(session: Session): Session[] {
  return childrenOwing(session, (item) => !session.wakes.has(item.id));
}

/** A child is live until its parent has heard: until each wake is recorded, suppressed or dead. */
export function liveChildren(session: Session): Session[] {
  return childrenOwing(session, (item) => isUnheard(session, item.id));
}

function hasLiveChild(session: Session): boolean {
  for (const item of session.backlog.unheard.keys()) {
    if (isOwed(session, item) && isUnheard(session, item.id)) return true;
  }
  return false;
}

/** Whether the wake from this source is yet to be minted, or yet to arrive. */
function isUnheard(session: Session, source: string): boolean {
  const wake = session.wakes.get(source);
  return wake === undefined || wakeState(session, wake) === "queued";
}

/** A wait ends with the work that it was for. A follow-up inherits it; another session cannot. */
export function outlivesItsWork(
  session: Session,
  { entry }: Wait,
  before: number = Infinity,
): boolean {
  return session.items.some(
    ({ outcome }) =>
      outcome !== null &&
      (outcome.kind !== "superseded" || outcome.cause === session.successor?.id) &&
      outcome.seq > entry.seq &&
      outcome.seq < before,
  );
}

export function armedWaits(session: Session): Wait[] {
  return session.waits.filter((wait) => wait.settle === null && !outlivesItsWork(session, wait));
}

/** Whether something is going to wake the session. If so, it is never asked why it has stopped. */
export function isWaiting(session: Session): boolean {
  return (
    hasLiveChild(session) ||
    queuedWakes(session).length > 0 ||
    uncheckedDone(session) !== null ||
    (!hasEnded(session) && withdrawnDone(session) !== null) ||
    [...(openItem(session)?.verdicts.keys() ?? [])].some((id) => isUnheard(session, id)) ||
    standingFault(session) !== null ||
    session.waits.some(
      (wait) => isUnheard(session, wait.entry.id) && !outlivesItsWork(session, wait),
    )
  );
}

/** The ids of the sessions whose rulings or waits may have changed because this one has. */
export function affectedBy({ id, parent, waiters, dependents }: Session): string[] {
  const above = [parent, ...dependents.map((dependent) => dependent.parent)];
  return [id, ...new Set(above.flatMap((session) => session?.id ?? [])), ...waiters];
}
