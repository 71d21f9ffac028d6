// The views that the client puts together from several requests.
import {
  byUrgency,
  DIGEST_PERIOD_MS,
  dialogWordsOn,
  digestLists,
  hasOutcome,
  outageText,
  type SessionReading,
  type Stats,
  summarise,
  sumOfCosts,
  terminalInbox,
  UNREAD_COST,
} from "@bestir/core";
import {
  allPages,
  type Cost,
  type Digest,
  type InboxEntry,
  PAGE_ROWS_MAX,
  type RouterReply,
  type SessionFacts,
  type SessionView,
  type TerminalView,
} from "@bestir/protocol";
import pLimit from "p-limit";
import type { Connection } from "./connection.ts";
import { unmergedAmong } from "./repositories.ts";
import { readScreen } from "./screens.ts";
import { readOutages } from "./stack/outages.ts";

/** A runner reads one record at a time for this, since it must go on delivering wakes meanwhile. */
const HOSTS_AT_ONCE_MAX = 8;

export async function gatherDigest(
  connection: Connection,
  needsYou: InboxEntry[],
  since: number = Date.now() - DIGEST_PERIOD_MS,
): Promise<Digest> {
  const sessions = await connection.call("list", { since });
  const active = sessions
    .filter(({ status, lastActivityAt }) => !hasOutcome(status) || lastActivityAt >= since)
    .map(({ id }) => id);
  const costs: Cost[] = [];
  for (let at = 0; at < active.length; at += PAGE_ROWS_MAX) {
    costs.push(
      await connection.call("cost-sum", { sessions: active.slice(at, at + PAGE_ROWS_MAX) }),
    );
  }
  const outages = (await readOutages(connection.home))
    .filter(({ at, endedAt }) => (endedAt ?? at) >= since)
    .map((outage) => ({ at: outage.at, text: `${outage.part} ${outageText(outage)}` }));
  const lists = digestLists(sessions, await unmergedAmong(connection, sessions), since);
  return { since, needsYou, ...lists, outages, cost: sumOfCosts(costs) };
}

/** All that needs a person, most urgent first. */
export async function readInbox(
  connection: Connection,
  terminals: Promise<TerminalView[]>,
): Promise<InboxEntry[]> {
  const [entries, views] = await Promise.all([connection.call("inbox", {}), terminals]);
  // What a plain terminal shows is stored nowhere, so its dialog's words are read from its screen.
  const withWords = async (entry: InboxEntry): Promise<InboxEntry> => {
    const screen = await readScreen(connection, `${entry.host}.${entry.terminal}`).catch(
      () => null,
    );
    return { ...entry, text: `${entry.text}\n${dialogWordsOn(screen?.text ?? "")}`.trimEnd() };
  };
  return [...entries, ...(await Promise.all(views.flatMap(terminalInbox).map(withWords)))].sort(
    byUrgency,
  );
}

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
  let old = { oldTrees: 0, oldSessions: 0 };
  const sessions = await allPages(async (from) => {
    const page = await connection.ask("list", { from, since });
    old = { oldTrees: page.oldTrees ?? 0, oldSessions: page.oldSessions ?? 0 };
    return page;
  });
  return { sessions, ...old };
}

type UsagePage = RouterReply<"stats-usage">;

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
