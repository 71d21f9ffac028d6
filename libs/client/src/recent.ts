import type { SessionView } from "@bestir/protocol";
import type { Connection } from "./connection.ts";

export interface RecentSessions {
  readonly sessions: SessionView[];
  /** How many trees were left out, and how many sessions those have. */
  readonly oldTrees: number;
  readonly oldSessions: number;
}

/**
 * The sessions, less the archived trees that were last active before `since` and have neither a dead
 * wake nor work that did not land. So it costs the same however long the fleet's past is.
 */
export async function listRecent(connection: Connection, since: number): Promise<RecentSessions> {
  const sessions: SessionView[] = [];
  for (let from = 0; ; ) {
    const {
      rows,
      next,
      oldTrees = 0,
      oldSessions = 0,
    } = await connection.ask("list", { from, since });
    sessions.push(...rows);
    if (next === null) return { sessions, oldTrees, oldSessions };
    from = next;
  }
}
