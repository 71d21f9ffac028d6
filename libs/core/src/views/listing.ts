// Which sessions `ls` shows.
import type { SessionStatus, SessionView } from "@bestir/protocol";
import { hasOutcome } from "../sessions/status.ts";

/** How long a finished tree stays in a person's listing. */
export const LISTED_FOR_MS = 24 * 60 * 60 * 1_000;

type Listed = SessionView & { readonly unmerged: boolean };

export interface ListFilter {
  readonly status?: readonly SessionStatus[] | undefined;
  /** In Unix milliseconds. */
  readonly since?: number | undefined;
  readonly unmerged?: boolean | undefined;
}

export function matchesFilter(
  session: Listed,
  { status, since = 0, unmerged }: ListFilter,
): boolean {
  return (
    (status?.includes(session.status) ?? true) &&
    session.lastActivityAt >= since &&
    (session.unmerged || !unmerged)
  );
}

/** Leaves out each tree in which all is finished, old, merged and delivered. Parents must come first. */
export function withoutOldTrees<S extends Listed>(
  sessions: readonly S[],
  now: number,
): { shown: S[]; oldTrees: number } {
  const rootOf = new Map<string, string>();
  const current = new Set<string | undefined>();
  for (const { id, parent, status, lastActivityAt, unmerged, deadWakes } of sessions) {
    rootOf.set(id, rootOf.get(parent ?? "") ?? id);
    const isOld = hasOutcome(status) && now - lastActivityAt > LISTED_FOR_MS;
    if (!isOld || unmerged || deadWakes > 0) current.add(rootOf.get(id));
  }
  const shown = sessions.filter(({ id }) => current.has(rootOf.get(id)));
  return { shown, oldTrees: new Set(rootOf.values()).size - current.size };
}
