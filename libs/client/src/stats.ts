import { type SessionReading, type Stats, summarise } from "@bestir/core";
import { allPages, type SessionFacts, USAGE_TIMEOUT_MS } from "@bestir/protocol";
import { type Desk, PATIENCE_MS } from "./desk.ts";

/** Longer than the wake-router waits for a host, so that its answer about a slow one arrives. */
const RELAY_TIMEOUT_MS = USAGE_TIMEOUT_MS + 5_000;
/** Records are read by the runners, which must go on delivering wakes meanwhile. */
const READS_AT_ONCE_MAX = 4;

/** The figures of the tree below `root`, or with null, of the fleet. */
export async function gatherStats(desk: Desk, root: string | null): Promise<Stats> {
  // In this order, every wake's session is listed, and its receipt is in the record that is read.
  const wakes = await allPages((from) => desk.ask("stats-wakes", { root, from }));
  const rows = await allPages((from) => desk.ask("stats-sessions", { root, from }));

  const sessions: SessionReading[] = [];
  const unread = rows.entries();
  const readOn = async (): Promise<void> => {
    for (const [index, { hostAnswers, ...facts }] of unread) {
      sessions[index] = hostAnswers ? await readingOf(desk, facts) : unreachable(facts);
    }
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE_MAX }, readOn));
  return summarise(sessions, wakes);
}

async function readingOf(desk: Desk, facts: SessionFacts): Promise<SessionReading> {
  const pageFrom = (from: number) =>
    desk.ask("stats-usage", { session: facts.id, from }, PATIENCE_MS, RELAY_TIMEOUT_MS);
  const first = await pageFrom(0);
  const effects = await allPages(async (from) => (from === 0 ? first : pageFrom(from)));
  return { ...facts, tokens: first.tokens, effects };
}

function unreachable(facts: SessionFacts): SessionReading {
  const reason = `no runner answers on host ${facts.host}`;
  return { ...facts, tokens: { is: "unknown", reason }, effects: [] };
}
