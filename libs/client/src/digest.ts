import { DIGEST_PERIOD_MS, digestLists, hasOutcome, outageText, sumOfCosts } from "@bestir/core";
import { type Cost, type Digest, type InboxEntry, PAGE_ROWS_MAX } from "@bestir/protocol";
import type { Connection } from "./connection.ts";
import { readOutages } from "./stack/outages.ts";
import { unmergedAmong } from "./worktrees.ts";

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
