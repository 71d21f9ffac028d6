import { RETIRED_SESSIONS_MAX } from "@bestir/protocol";
import { currentLaunch, hasProcesses, treeOf } from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { inboxOf } from "../views/inbox.ts";
import { wakesDue } from "../wakes/wakes.ts";
import type { Ledger } from "./ledger.ts";
import { groupsOutOfMemory, type SessionRow } from "./rows.ts";
import type { Session } from "./state.ts";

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
