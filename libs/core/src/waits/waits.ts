import {
  type Checkout,
  describeCondition,
  type OutcomeEntry,
  Refusal,
  type SettleEntry,
  type WaitEntry,
  type WaitView,
} from "@bestir/protocol";
import { headerFor, type Item, type Session, type Wait } from "../ledger/state.ts";
import { hasEnded, isCommand, latestItem, nameOf, openItem } from "../sessions/session.ts";
import { armedWaits, childrenAtWork, childrenOwing, isDetached } from "../sessions/waiting.ts";
import { excerpt, oneLine } from "../text.ts";
import { WAKE_TEXT_LENGTH_MAX } from "../wakes/wakes.ts";
import { type Ending, pullRequestEnding, type WaitClock } from "./pull-requests.ts";

const ARMED_WAITS_MAX = 32;
const DESCRIPTION_LENGTH_MAX = 300;

/** What a host said of a wait's file or pull request. Null if it was not asked, or did not say. */
export type Observation = { exists: boolean } | Checkout | null;

/** The entry that arms a wait. Throws a `Refusal` for a session that could not be woken by it. */
export function waitEntry(
  session: Session,
  at: number,
  wait: Pick<WaitEntry, "id" | "on" | "deadline" | "staleCommits">,
): WaitEntry {
  refuseIfUnwakeable(session);
  if (armedWaits(session).length >= ARMED_WAITS_MAX) {
    throw new Refusal(`${ARMED_WAITS_MAX} waits are armed already. End your turn.`);
  }
  const item = openItem(session) ?? latestItem(session);
  return { ...headerFor(session, at, item), type: "wait", ...wait };
}

export function refuseIfUnwakeable(session: Session): void {
  if (isCommand(session))
    throw new Refusal("A shell command cannot be woken. Have it wait itself.");
  if (hasEnded(session)) throw new Refusal("This session has ended, so nothing would wake it.");
}

/**
 * How the wait ends, or null while it goes on. What the log can answer is read from its order, so it
 * does not matter how late anybody looks. If a host says nothing, only the deadline ends the wait.
 */
export function settlementOf(
  session: Session,
  wait: Wait,
  seen: Observation,
  now: number,
  graceMs: number = Infinity,
): SettleEntry | null {
  const { entry } = wait;
  const head = { ...headerFor(session, now), item: entry.item, wait: entry.id };
  const ending = endingOf(session, wait, seen, { now, graceMs });
  if (ending !== null) return { ...head, type: "settle", result: "met", ...ending };
  if (now < entry.deadline) return null;
  const text = `You were waiting for ${describeWait(wait)}.`;
  return {
    ...head,
    type: "settle",
    result: "expired",
    headline: "Your wait reached its deadline.",
    text,
  };
}

function endingOf(
  session: Session,
  wait: Wait,
  seen: Observation,
  clock: WaitClock,
): Ending | null {
  const { on } = wait.entry;
  switch (on.kind) {
    case "answer":
      return null;
    case "time":
      return clock.now >= on.at
        ? { headline: "The time that you waited for has come.", text: "" }
        : null;
    case "file":
      return seen !== null && "exists" in seen && seen.exists
        ? { headline: "The file that you waited for exists.", text: on.path }
        : null;
    case "children":
      return haveChildrenFinished(session, wait.entry.seq)
        ? { headline: "All of your children have finished.", text: "" }
        : null;
    case "session": {
      const outcome = wait.target && firstEndSince(wait.target, wait.entry.seq);
      if (outcome === null) return null;
      const headline = `Session ${on.id}, which you waited for, ended as ${outcome.kind}.`;
      return { headline, text: excerpt(outcome.text, WAKE_TEXT_LENGTH_MAX) };
    }
    case "ci":
    case "pr":
      return seen !== null && "pr" in seen ? pullRequestEnding(session, wait, seen, clock) : null;
  }
}

/**
 * The outcome with which the session stood ended at `seq`, or with which it first ended after that.
 * A follow-up may have reopened it since.
 */
function firstEndSince({ items }: Session, seq: number): OutcomeEntry | null {
  const ended = items.find(
    ({ outcome, position }) =>
      outcome !== null &&
      (items[position + 1]?.dispatch.seq ?? Infinity) > Math.max(outcome.seq, seq),
  );
  return ended?.outcome ?? null;
}

/**
 * Whether at some point from `seq` on no child was at work, whatever has been dispatched since. The
 * wakes of their results must be minted too, so that they all go into one turn.
 */
function haveChildrenFinished(session: Session, seq: number): boolean {
  const isUntold = ({ id, outcome }: Item): boolean =>
    outcome === null || (outcome.kind !== "superseded" && !session.wakes.has(id));
  // While a child from before the wait is at work, the backlog answers without the whole history.
  if (childrenOwing(session, (item) => item.dispatch.seq < seq && isUntold(item)).length > 0) {
    return false;
  }
  const items = session.children
    .flatMap((child) => child.items.filter((item) => !isDetached(session, item)))
    .sort((a, b) => a.dispatch.seq - b.dispatch.seq);
  let busyUntil = seq;
  for (const item of items) {
    if (item.dispatch.seq > busyUntil) break;
    if (isUntold(item)) return false;
    busyUntil = Math.max(busyUntil, item.outcome?.seq ?? 0);
  }
  return true;
}

export function describeWait({ entry, target, holdUp }: Wait): string {
  const label = target === null ? "" : nameOf(target);
  const cause = holdUp?.cause ? ` (${holdUp.cause.text})` : "";
  return oneLine(describeCondition(entry.on, label) + cause, DESCRIPTION_LENGTH_MAX);
}

export function waitView(wait: Wait): WaitView {
  const { id, on, deadline } = wait.entry;
  return { id, on, deadline, description: describeWait(wait) };
}

/**
 * The wait with which this session closed a circle, and the sessions in it: all wait for each other,
 * and for nothing else. Only the session with the newest wait gets one, so a circle is told once.
 */
export function circleClosedBy(session: Session): { wait: Wait; members: Session[] } | null {
  const members = new Set([session]);
  const waits: Wait[] = [];
  let closed = false;
  for (const member of members) {
    const armed = armedWaits(member).filter(({ entry }) => entry.on.kind !== "children");
    // A host is not sent other hosts' wakes, so it cannot go by those to say that a child has ended.
    const children = childrenAtWork(member).filter((one) => member === session || !hasEnded(one));
    const awaited = [...children, ...armed.flatMap(({ target }) => target ?? [])];
    const mayMove = awaited.length === 0 || armed.some(({ target }) => target === null);
    if (mayMove || hasEnded(member)) return null;
    waits.push(...armed);
    closed ||= awaited.includes(session);
    for (const other of awaited) members.add(other);
  }
  const [wait] = waits.sort((a, b) => b.entry.seq - a.entry.seq);
  return closed && wait?.entry.session === session.id ? { wait, members: [...members] } : null;
}
