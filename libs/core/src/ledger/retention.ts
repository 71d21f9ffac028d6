// Which closed trees leave the logs, to be archived or pruned, and what the archive keeps of them.
import {
  ARCHIVE_MARK_SIZE_MAX_BYTES,
  type ArchivedGroup,
  type ArchivedSession,
  encodedSize,
  type ListedSession,
  type ListedWake,
  RETIRED_SESSIONS_MAX,
  type Wake,
} from "@bestir/protocol";
import { landedOf } from "../landing/gate.ts";
import { reviewerEntries } from "../landing/review.ts";
import { issuesOf } from "../plans/issues.ts";
import { planEntries } from "../plans/plan.ts";
import { currentLaunch, deadWakes, hasProcesses, treeOf, wakeState } from "../sessions/session.ts";
import { statusOf } from "../sessions/status.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { sessionFacts, wakeFacts } from "../stats/facts.ts";
import { inboxOf } from "../views/inbox.ts";
import { lastActivityOf, sessionView, wakeView } from "../views/sessions.ts";
import { wakesDue } from "../wakes/wakes.ts";
import type { Ledger } from "./ledger.ts";
import { groupsOutOfMemory, rowOf, type SessionRow } from "./rows.ts";
import { broughtConversation, type Session } from "./state.ts";

/** All that one mark archives is held in memory meanwhile. A larger group has a mark to itself. */
const MARK_MESSAGES_MAX = 100_000;
const NO_AGENT = { value: null };

/** Sessions in the order of dispatch, of which none names a session outside, or is named by one. */
export type Linked = readonly Session[];

export function messagesIn(group: Linked): number {
  return group.reduce((sum, { revision }) => sum + revision + 1, 0);
}

/** It rises when another session names one of the group, which changes no revision. */
export function linksIn(ledger: Ledger, group: Linked): number {
  return group.reduce((sum, session) => sum + linksOf(ledger, session).filter(Boolean).length, 0);
}

/** The groups that are in the logs, and in which nothing is left to do. The longest closed come first. */
export function closedGroups(ledger: Ledger, removedHosts: ReadonlySet<string>): Linked[] {
  const isOver = (session: Session): boolean =>
    isClosed(session, removedHosts) &&
    planEntries(session, 0).length + reviewerEntries(session, 0).length === 0;
  const endOf = (group: Linked): number => group.reduce((end, { seq }) => Math.max(end, seq), 0);
  return linkedGroups(ledger)
    .filter((group) => group.every(isOver))
    .sort((a, b) => endOf(a) - endOf(b));
}

function linkedGroups(ledger: Ledger): Linked[] {
  const inLogs = [...ledger.sessions.values()].filter(
    ({ id }) => ledger.archived.get(id)?.group.isReopened !== false,
  );
  const left = new Set(inLogs);
  const groups: Linked[] = [];
  for (const first of left) {
    const group = [first];
    left.delete(first);
    for (const member of group) {
      for (const next of linksOf(ledger, member)) if (next && left.delete(next)) group.push(next);
    }
    groups.push(group.sort((a, b) => a.first.dispatch.seq - b.first.dispatch.seq));
  }
  return groups;
}

/** Each link, from both of its ends. */
function linksOf({ sessions }: Ledger, session: Session): (Session | null | undefined)[] {
  const { parent, children, successor, dependencies, dependents, waits, waiters, spec } = session;
  return [
    ...[parent, ...children],
    ...[sessions.get(spec.supersedes ?? ""), successor],
    ...[...dependencies.map((dependency) => dependency.session), ...dependents],
    ...[...waits.map(({ target }) => target), ...[...waiters].map((id) => sessions.get(id))],
  ];
}

/**
 * Those of the closed groups that one mark is to archive, if they have over `keptMax` messages. Half
 * as many are left, so that the next mark is not due at once.
 */
export function nextToArchive(
  ledger: Ledger,
  closed: readonly Linked[],
  keptMax: number,
  isSpare: (session: Session) => boolean,
): Linked[] {
  const total = closed.reduce((sum, group) => sum + messagesIn(group), 0);
  const due = total > keptMax ? Math.min(total - keptMax / 2, MARK_MESSAGES_MAX) : 0;
  const chosen: Linked[] = [];
  let [messages, bytes] = [0, 0];
  for (const group of closed) {
    if (messages >= due) break;
    if (!group.every(isSpare)) continue;
    const size = encodedSize(JSON.stringify(archivedGroup(ledger, group)));
    if (bytes + size > ARCHIVE_MARK_SIZE_MAX_BYTES) continue;
    chosen.push(group);
    messages += messagesIn(group);
    bytes += size;
  }
  return chosen;
}

/** What its mark says of a group, but for what only writing it shows. */
export function archivedGroup(ledger: Ledger, group: Linked): Omit<ArchivedGroup, "parts"> {
  const latest = (timeOf: (session: Session) => number): number =>
    group.reduce((time, session) => Math.max(time, timeOf(session)), 0);
  const staysListed = (session: Session): boolean =>
    deadWakes(session).length > 0 ||
    (session.spec.worktree !== undefined && !session.spec.reviews && landedOf(session) === null);
  const wakes = { first: Infinity, last: 0, states: {} as Record<string, number> };
  for (const session of group) {
    for (const wake of session.wakes.values()) {
      const state = wakeState(session, wake);
      wakes.first = Math.min(wakes.first, ledger.placeOf(wake));
      wakes.last = Math.max(wakes.last, ledger.placeOf(wake));
      wakes.states[state] = (wakes.states[state] ?? 0) + 1;
    }
  }
  return {
    sessions: group.map(archivedSession),
    storedAt: latest(({ storedAt }) => storedAt),
    activeAt: group.some(staysListed) ? null : latest(lastActivityOf),
    wakes: wakes.first === Infinity ? null : wakes,
  };
}

function archivedSession(session: Session): ArchivedSession {
  const issues = issuesOf(session);
  return {
    ...rowOf(session),
    status: statusOf(session, NO_AGENT),
    brought: broughtConversation(session.spec) ?? undefined,
    issues: issues.length > 0 ? issues : undefined,
    environment: session.receipt === null ? session.spec.environment : undefined,
  };
}

export function listedSession(session: Session): ListedSession {
  return { view: sessionView(session, NO_AGENT), facts: sessionFacts(session) };
}

export function listedWake(ledger: Ledger, session: Session, wake: Wake): ListedWake {
  const [view, facts] = [wakeView(session, wake), wakeFacts(ledger, session, wake)];
  return { seq: ledger.placeOf(wake), view, facts };
}

/** A session with all below it, the top one first. */
export type Tree = readonly Session[];

/** The trees that are closed, and of which `isSpare` holds for every session. Oldest first. */
export function prunableTrees(
  ledger: Ledger,
  isSpare: (session: Session) => boolean,
  removedHosts: ReadonlySet<string> = new Set(),
): Tree[] {
  const trees = [...ledger.sessions.values()]
    .filter((session) => session.spec.parent === null && isSpare(session))
    .map(treeOf)
    .filter((tree) => tree.length <= RETIRED_SESSIONS_MAX)
    .filter((tree) => tree.every((session) => isSpare(session) && isClosed(session, removedHosts)));
  return withoutNeeded(ledger, trees);
}

/** As many of the prunable trees as one retirement mark holds. */
export function nextToRetire(ledger: Ledger, prunable: readonly Tree[]): Tree[] {
  let count = 0;
  const fitting = prunable.filter((tree) => {
    count += tree.length;
    return count <= RETIRED_SESSIONS_MAX;
  });
  return withoutNeeded(ledger, fitting);
}

/** The same for the archive, where a group goes whole. Gives the sessions of each. */
export function prunableGroups(
  ledger: Ledger,
  isSpare: (session: { id: string; storedAt: number }) => boolean,
): SessionRow[][] {
  return groupsOutOfMemory(ledger)
    .filter(({ sessions, storedAt }) => sessions.every(({ id }) => isSpare({ id, storedAt })))
    .map((group) => group.sessions.filter(({ id }) => ledger.archived.get(id)?.group === group));
}

/** Nothing runs for it, nothing is owed to it or by it, and no person has yet to hear of it. */
export function isClosed(session: Session, removedHosts: ReadonlySet<string>): boolean {
  // Only its host could record the end of a process, or the fate of a wake for it.
  const isAtRest =
    removedHosts.has(session.host) ||
    (currentLaunch(session) === null && !hasProcesses(session) && !isWaiting(session));
  return (
    session.items.every(({ outcome }) => outcome !== null) &&
    isAtRest &&
    wakesDue(session, 0).length === 0 &&
    inboxOf(session).length === 0
  );
}

/** A session cannot be replayed without those that it waited for or gave way to, so they stay too. */
function withoutNeeded(ledger: Ledger, trees: readonly Tree[]): Tree[] {
  const leaving = new Map(trees.flatMap((tree) => tree.map((session) => [session, tree] as const)));
  const staying = [...ledger.sessions.values()].filter((session) => !leaving.has(session));
  const kept = new Set<Tree>();
  for (const { waits, successor, dependencies } of staying) {
    const before = dependencies.map(({ session }) => session);
    for (const needed of [successor, ...before, ...waits.map(({ target }) => target)]) {
      const tree = needed === null ? undefined : leaving.get(needed);
      if (tree === undefined || kept.has(tree)) continue;
      kept.add(tree);
      staying.push(...tree);
    }
  }
  return trees.filter((tree) => !kept.has(tree));
}
