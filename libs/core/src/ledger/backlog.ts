// An index of what is still open for a session, so that no rule has to read its whole history. It may
// hold too much but never too little, so each rule tests whatever it takes from it.
import type { Entry, Wake } from "@bestir/protocol";
import type { Item, Session } from "./state.ts";

/** Takes in an entry about `item` that has just been applied. */
export function fileEntry(session: Session, item: Item, entry: Entry): void {
  const { backlog, parent } = session;
  switch (entry.type) {
    case "dispatch":
      backlog.undecided.add(item);
      if (session.spec.reviews === undefined) parent?.backlog.unheard.set(item, session);
      // The two logs are read side by side, so its wake may be known already.
      if (parent !== null) fileWake(parent, parent.wakes.get(item.id), session);
      return;
    case "outcome":
      backlog.undecided.delete(item);
      if (entry.kind === "superseded") parent?.backlog.unheard.delete(item);
      else expectWake(parent, item.id, item);
      return;
    case "report":
      if (entry.kind === "blocked" || entry.kind === "pending") expectWake(parent, entry.id, item);
      return;
    case "denial":
      expectWake(parent, entry.id, item);
      return;
    case "verdict":
      expectWake(session, entry.report, item);
      return;
    case "message":
      expectWake(session, entry.id, item);
      return;
    case "closing": {
      // It may have left a person's reason to be told.
      const message = session.messages.at(-1);
      if (message) expectWake(session, message.id, session.itemsById.get(message.item) ?? item);
      return;
    }
    case "settle": {
      const wait = session.waits.findLast((one) => one.settle === entry);
      expectWake(session, entry.wait, session.itemsById.get(wait?.entry.item ?? "") ?? item);
      return;
    }
    default:
      return;
  }
}

function expectWake(to: Session | null, source: string, item: Item): void {
  if (to !== null && !to.wakes.has(source)) to.backlog.unminted.set(source, item);
}

/** Takes in a wake of the session that is new, or whose delivery has moved. `about` is its subject. */
export function fileWake(session: Session, wake: Wake | undefined, about?: Session): void {
  if (wake === undefined) return;
  const { unminted, undelivered, unheard } = session.backlog;
  unminted.delete(wake.source);
  const isRecorded = session.deliveries.get(wake.id)?.attempt?.result?.type === "receipt";
  const isOver = wake.suppressed !== null || isRecorded;
  if (isOver) undelivered.delete(wake);
  else undelivered.add(wake);

  const item = about?.parent === session ? about.itemsById.get(wake.source) : undefined;
  if (about === undefined || item === undefined) return;
  if (isOver) unheard.delete(item);
  else unheard.set(item, about);
}
