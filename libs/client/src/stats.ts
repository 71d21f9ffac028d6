import { type SessionReading, type Stats, summarise, UNREAD_COST } from "@bestir/core";
import {
  allPages,
  type Operations,
  PAGE_ROWS_MAX,
  type ReplyOf,
  type SessionFacts,
} from "@bestir/protocol";
import pLimit from "p-limit";
import type { Connection } from "./connection.ts";

/** A runner reads one record at a time for this, since it must go on delivering wakes meanwhile. */
const HOSTS_AT_ONCE_MAX = 8;

type UsagePage = ReplyOf<Operations["stats-usage"]>;

/** The figures of the tree below `root`, or with null, of the fleet. */
export async function gatherStats(
  connection: Connection,
  scope: { root: string | null; since: number | undefined },
): Promise<Stats> {
  // In this order, every wake's session is listed, and its receipt is in the record that is read.
  const wakes = await connection.call("stats-wakes", scope);
  const rows = await connection.call("stats-sessions", scope);

  const answering = rows.filter(({ hostAnswers }) => hostAnswers);
  const hosts = [...new Set(answering.map(({ host }) => host))];
  const found = await pLimit(HOSTS_AT_ONCE_MAX).map(hosts, (host) =>
    usageOf(
      connection,
      answering.filter((row) => row.host === host).map(({ id }) => id),
    ),
  );
  const usage = new Map(found.flat());
  const sessions = rows.map(({ hostAnswers: _, ...facts }): SessionReading => {
    return { ...facts, ...(usage.get(facts.id) ?? unreachable(facts)) };
  });
  return summarise(sessions, wakes);
}

type Usage = Pick<SessionReading, "tokens" | "cost" | "effects">;

/** The usage of sessions that share a host, read in batches. */
async function usageOf(connection: Connection, ids: string[]): Promise<[string, Usage][]> {
  const found: [string, Usage][] = [];
  const readOn = async (session: string, first: UsagePage): Promise<void> => {
    const effects = await allPages(async (from) =>
      from === 0 ? first : connection.ask("stats-usage", { session, from }),
    );
    found.push([session, { tokens: first.tokens, cost: first.cost ?? UNREAD_COST, effects }]);
  };
  while (found.length < ids.length) {
    const [session = "", ...others] = ids.slice(found.length, found.length + PAGE_ROWS_MAX);
    const reply = await connection.ask("stats-usage", { session, from: 0, others });
    await readOn(session, reply);
    for (const [at, page] of (reply.others ?? []).entries()) await readOn(others[at] ?? "", page);
  }
  return found;
}

function unreachable({ host }: SessionFacts): Usage {
  const reason = `no runner answers on host ${host}`;
  return { tokens: { is: "unknown", reason }, cost: UNREAD_COST, effects: [] };
}
