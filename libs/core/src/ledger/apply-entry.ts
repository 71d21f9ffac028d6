import { denialMessage } from "../text.ts";
import { followAwaited } from "./followers.ts";
import {
  type Approval,
  type Attempt,
  type Delivery,
  Item,
  type Placed,
  type Session,
} from "./state.ts";

function deliveryOf(session: Session, message: string): Delivery {
  const delivery = session.deliveries.get(message) ?? { attempt: null, misses: 0, drop: null };
  session.deliveries.set(message, delivery);
  return delivery;
}

/** Adds an entry to its session. Returns why it fits nothing that came before it, or null. */
export function apply(
  sessions: ReadonlyMap<string, Session>,
  session: Session,
  entry: Placed,
): string | null {
  const item = session.itemsById.get(entry.item);
  if (entry.type === "dispatch") {
    if (item !== undefined) return "the item exists already";
    const added = new Item(entry, session.items.at(-1) ?? null);
    session.items.push(added);
    session.itemsById.set(added.id, added);
    giveTriesBack(session, entry.retry ?? []);
    return null;
  }
  if (item === undefined) return "no such item";

  switch (entry.type) {
    case "report":
      item.reports.push(entry);
      return null;
    case "verdict":
      item.verdicts.set(entry.report, entry);
      return null;
    case "check":
      item.rounds.set(entry.report, entry);
      return null;
    case "submission":
      item.submissions.set(entry.report, entry);
      return null;
    case "review":
      item.reviews.set(entry.report, entry);
      return null;
    case "candidate":
      item.candidates.push(entry);
      return null;
    case "pull-request":
      item.pullRequests.set(entry.report, entry);
      return null;
    case "landed":
      item.landed = entry;
      return null;
    case "fault":
      session.fault = entry;
      session.faults.total++;
      session.faults.inARow++;
      return null;
    case "sweep":
      session.sweptThrough = Math.max(session.sweptThrough, entry.attempt);
      return null;
    case "outcome": {
      if (item.outcome !== null) return "the item has an outcome already";
      item.outcome = entry;
      const cause = item.reports.find(({ id }) => id === entry.cause);
      if (cause?.detach) session.detachedBefore = cause.seq;
      return null;
    }
    case "abort":
      session.abort = entry;
      for (const open of session.backlog.undecided) open.abortedAt ??= entry.seq;
      return null;
    case "attempt":
      return applyAttempt(session, entry);
    case "receipt":
    case "miss":
      return applyResult(session, entry);
    case "answer":
      for (const attempt of session.attempts.slice(session.answeredThrough, entry.attempt)) {
        attempt.answer = entry;
      }
      session.answeredThrough = Math.max(session.answeredThrough, entry.attempt);
      session.faults.inARow = 0;
      return null;
    case "drop":
      for (const message of entry.messages) deliveryOf(session, message).drop ??= entry;
      return null;
    case "retry":
      giveTriesBack(session, entry.messages);
      return null;
    case "unblock":
      item.unblocked.add(entry.report);
      if (session.fault?.id === entry.report) session.fault = null;
      return null;
    case "dismiss":
      session.dismissed.add(entry.id);
      return null;
    case "denial":
      item.denials.push(entry);
      return null;
    case "wait": {
      const target = entry.on.kind === "session" ? sessions.get(entry.on.id) : null;
      if (target === undefined) return "it waits for no known session";
      session.waits.push({ entry, target, holdUp: null, settle: null });
      target?.waiters.add(session.id);
      if (target !== null) followAwaited(session, target, entry.seq);
      return null;
    }
    case "hold-up": {
      const wait = session.waits.find((candidate) => candidate.entry.id === entry.wait);
      if (wait === undefined) return "no such wait";
      wait.holdUp = entry;
      return null;
    }
    case "settle": {
      const wait = session.waits.find((candidate) => candidate.entry.id === entry.wait);
      if (wait?.settle !== null) return "no such armed wait";
      wait.settle = entry;
      return null;
    }
    case "message":
      session.messages.push(entry);
      return null;
    case "approval":
    case "decision":
    case "closing":
      return applyToApproval(session, entry);
    case "start":
    case "stall":
    case "exit":
      return applyToLaunch(session, item, entry);
  }
}

function applyToLaunch(
  session: Session,
  item: Item,
  entry: Placed<"start" | "stall" | "exit">,
): string | null {
  const { launch } = session;
  if (launch?.terminal !== entry.terminal) return "not the session's latest terminal";
  if (entry.type === "start") {
    launch.pid = entry.pid;
  } else if (entry.type === "stall") {
    launch.stalled = true;
    item.stalls++;
  } else {
    launch.exit = entry;
    session.conversation = entry.conversation ?? session.conversation;
  }
  return null;
}

function applyToApproval(
  session: Session,
  entry: Placed<"approval" | "decision" | "closing">,
): string | null {
  const { approvals, launch } = session;
  if (entry.type === "approval") {
    const approval: Approval = { entry, decisions: new Map(), closing: null };
    approvals.push(approval);
    if (launch?.terminal === entry.terminal) launch.approvals.add(approval);
    return null;
  }
  const approval = approvals.findLast((one) => one.entry.id === entry.approval);
  if (approval === undefined) return "no such approval";
  if (entry.type === "decision") {
    approval.decisions.set(entry.part, entry);
  } else {
    approval.closing = entry;
    const reason = reasonLeftOver(approval);
    if (entry.how === "taken" && reason !== undefined) {
      const text = denialMessage(reason);
      const item = (session.items.at(-1) ?? session.first).id;
      const id = `denial-${approval.entry.id}`;
      session.messages.push({ ...entry, type: "message", id, item, text, from: null });
    }
    launch?.approvals.delete(approval);
  }
  return null;
}

function giveTriesBack(session: Session, messages: readonly string[]): void {
  for (const message of messages) {
    Object.assign(deliveryOf(session, message), { misses: 0, drop: null });
  }
}

function applyAttempt(session: Session, entry: Placed<"attempt">): string | null {
  if (entry.attempt !== session.attempts.length + 1) return "not the session's next attempt";
  const attempt: Attempt = { entry, result: null, answer: null };
  session.attempts.push(attempt);
  session.conversation = entry.conversation ?? session.conversation;
  for (const message of entry.messages) deliveryOf(session, message).attempt = attempt;
  if (entry.via === "cold") {
    session.launch = {
      terminal: entry.terminal,
      attempt,
      pid: null,
      stalled: false,
      approvals: new Set(),
      exit: null,
    };
  }
  return null;
}

function applyResult(session: Session, entry: Placed<"receipt" | "miss">): string | null {
  const attempt = session.attempts[entry.attempt - 1];
  if (attempt === undefined || attempt.result !== null) return "no such open attempt";
  attempt.result = entry;
  if (entry.type === "receipt") {
    session.receipt = entry;
    session.fault = null;
    session.conversation = entry.conversation ?? session.conversation;
  } else if (entry.counts) {
    for (const message of attempt.entry.messages) deliveryOf(session, message).misses++;
  }
  return null;
}

/** A person's reason that the reply to the agent had no place for. */
function reasonLeftOver({ entry, decisions }: Approval): string | undefined {
  const decision = decisions.get(0);
  return entry.takesNoReason && decision?.by === "person" ? decision.reason : undefined;
}
