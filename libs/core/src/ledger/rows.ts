// A short row for every session, in memory or not, for whatever has to look through them all.
import type { ArchivedSession } from "@bestir/protocol";
import { type Archived, type Group, isInMemory } from "./archived.ts";
import type { Ledger } from "./ledger.ts";
import type { Session } from "./state.ts";

export type SessionRow = Pick<ArchivedSession, "id" | "name" | "host" | "parent" | "seq">;

export function rowOf({ id, host, spec: { name, parent }, first }: Session): SessionRow {
  return { id, name, host, parent, seq: first.dispatch.seq };
}

/** The sessions that are only in the archive. */
export function outOfMemory(ledger: Ledger): Archived[] {
  return [...ledger.archived.values()].filter(({ group }) => !isInMemory(group));
}

/** Whether a listing of what is recent may leave out this part of the archive. */
export function isOlderThan(since: number, group: Group): boolean {
  return !isInMemory(group) && (group.activeAt ?? since) < since;
}

export function archivedGroups(ledger: Ledger): Group[] {
  return [...new Set([...ledger.archived.values()].map(({ group }) => group))];
}

export function groupsOutOfMemory(ledger: Ledger): Group[] {
  return archivedGroups(ledger).filter((group) => !isInMemory(group));
}

/** Oldest first. */
export function allRows(ledger: Ledger): SessionRow[] {
  const archived = outOfMemory(ledger).map(({ row }) => row);
  return [...archived, ...[...ledger.sessions.values()].map(rowOf)].sort((a, b) => a.seq - b.seq);
}

/** The rows of a session and of all above it, nearest first. None for an id that is no session's. */
export function rowsUpFrom(ledger: Ledger, id: string | null): SessionRow[] {
  const session = ledger.sessions.get(id ?? "");
  const row = session ? rowOf(session) : ledger.archived.get(id ?? "")?.row;
  return row === undefined ? [] : [row, ...rowsUpFrom(ledger, row.parent)];
}
