import type { Operations, ReplyOf, SessionView } from "@bestir/protocol";
import type { Connection } from "./connection.ts";

export interface RecentSessions {
  readonly sessions: SessionView[];
  /** How many trees were left out. */
  readonly oldTrees: number;
}

/**
 * The sessions, less the archived trees that were last active before `since` and have neither a dead
 * wake nor work that did not land. So it costs the same however long the fleet's past is.
 */
export async function listRecent(connection: Connection, since: number): Promise<RecentSessions> {
  const sessions: SessionView[] = [];
  let oldTrees = 0;
  for (let from: number | null = 0; from !== null; ) {
    const page: ReplyOf<Operations["list"]> = await connection.ask("list", { from, since });
    sessions.push(...page.rows);
    [from, oldTrees] = [page.next, page.oldTrees ?? 0];
  }
  return { sessions, oldTrees };
}
