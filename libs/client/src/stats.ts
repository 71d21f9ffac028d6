import { type SessionReading, type Stats, summarise, UNREAD_COST } from "@bestir/core";
import { allPages, type SessionFacts } from "@bestir/protocol";
import type { Connection } from "./connection.ts";

/** Records are read by the runners, which must go on delivering wakes meanwhile. */
const READS_AT_ONCE_MAX = 4;

/** The figures of the tree below `root`, or with null, of the fleet. */
export async function gatherStats(connection: Connection, root: string | null): Promise<Stats> {
  // In this order, every wake's session is listed, and its receipt is in the record that is read.
  const wakes = await connection.call("stats-wakes", { root });
  const rows = await connection.call("stats-sessions", { root });

  const sessions: SessionReading[] = [];
  const unread = rows.entries();
  const readOn = async (): Promise<void> => {
    for (const [index, { hostAnswers, ...facts }] of unread) {
      sessions[index] = hostAnswers ? await readingOf(connection, facts) : unreachable(facts);
    }
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE_MAX }, readOn));
  return summarise(sessions, wakes);
}

async function readingOf(connection: Connection, facts: SessionFacts): Promise<SessionReading> {
  const pageFrom = (from: number) => connection.ask("stats-usage", { session: facts.id, from });
  const first = await pageFrom(0);
  const effects = await allPages(async (from) => (from === 0 ? first : pageFrom(from)));
  return { ...facts, tokens: first.tokens, cost: first.cost ?? UNREAD_COST, effects };
}

function unreachable(facts: SessionFacts): SessionReading {
  const reason = `no runner answers on host ${facts.host}`;
  return { ...facts, tokens: { is: "unknown", reason }, cost: UNREAD_COST, effects: [] };
}
