// Pruning has four steps, and after a crash at any of them the next sweep goes on.
//
// 1. A mark that lists the sessions is stored in `ITEMS`, only if nothing else was since the
//   decision. From then on every reader and writer treats them as gone, so a `send` at that moment
//   either lands ahead of the mark and keeps the tree, or is refused.
// 2. The number of messages that stay is stored. Then their dispatches are removed, without which
//   no entry is the source of a wake.
// 3. Their wakes are removed.
// 4. Their receipts and other entries are removed, then their claims, and what the archive has.
//
// A prune that finds `ITEMS` full raises its limit by 100 messages, to make room for the mark. Ages
// go by the bus's clock.
import { type Control, purgeMarked, type Replica, serverTime } from "@bestir/bus";
import {
  nextToRetire,
  prunableGroups,
  prunableTrees,
  rowOf,
  type SessionRow,
  type Tree,
} from "@bestir/core";
import { newId } from "@bestir/machine";
import {
  FORMAT_VERSION,
  HOST_KEY_PREFIX,
  HostRecord,
  RETIRED_SESSIONS_MAX,
  type RouterReply,
  type RouterRequest,
  SCHEDULE_KEY_PREFIX,
  Schedule,
} from "@bestir/protocol";
import type { Context } from "../context.ts";

const SWEEP_INTERVAL_MIN_MS = 1_000;
const SWEEP_INTERVAL_MAX_MS = 60 * 60_000;

/** Prunes by the setting. Returns how soon to do so again. */
export async function sweep(context: Context): Promise<number> {
  const { olderThanMs } = await prune(context, { caller: null, olderThanMs: null, dryRun: false });
  return Math.min(Math.max(olderThanMs, SWEEP_INTERVAL_MIN_MS), SWEEP_INTERVAL_MAX_MS);
}

/** Retires closed trees that are old enough, then removes them. Any number of routers may at once. */
export async function prune(
  context: Context,
  request: RouterRequest<"prune">,
): Promise<RouterReply<"prune">> {
  const { bus, retention, replica, router, markTurns } = context;
  const olderThanMs = request.olderThanMs ?? retention.retentionMs;
  const rows = await markTurns.run("", async () => {
    await Promise.all([replica.catchUp(), router.control.catchUp()]);
    // Ages are on the bus's clock alone, since a host's may be a year out.
    const cutoff = (await serverTime(bus)) - olderThanMs;
    if (!request.dryRun) return remove(context, cutoff);
    const { trees, groups } = prunable(context, cutoff);
    return [...trees.flat().map(rowOf), ...groups.flat()];
  });
  return { ...countsOf(rows), olderThanMs };
}

/** What could go, as the ledger stands now. */
function prunable(
  { replica, router: { control } }: Context,
  cutoff: number,
): { trees: Tree[]; groups: SessionRow[][] } {
  const needed = neededSessions(replica, control);
  const isSpare = ({ id, storedAt }: { id: string; storedAt: number }): boolean =>
    storedAt <= cutoff && !needed.has(id);
  return {
    trees: prunableTrees(replica.ledger, isSpare, removedHosts(control)),
    groups: prunableGroups(replica.ledger, isSpare),
  };
}

/** As much of that as one mark holds. */
function forOneMark(context: Context, cutoff: number): SessionRow[] {
  const { trees, groups } = prunable(context, cutoff);
  const rows = nextToRetire(context.replica.ledger, trees).flat().map(rowOf);
  for (const group of groups) {
    if (rows.length + group.length <= RETIRED_SESSIONS_MAX) rows.push(...group);
  }
  return rows;
}

async function remove(context: Context, cutoff: number): Promise<SessionRow[]> {
  const { bus, replica, log } = context;
  const retired: SessionRow[] = [];
  for (;;) {
    let rows: SessionRow[] = [];
    await replica.mark(() => {
      rows = forOneMark(context, cutoff);
      const sessions = rows.map(({ id }) => id);
      const header = { v: FORMAT_VERSION, id: newId(), at: Date.now() } as const;
      return sessions.length === 0 ? null : { ...header, type: "retirement", sessions };
    });
    if (rows.length === 0) break;
    log.info(countsOf(rows), "retired");
    retired.push(...rows);
  }
  await purgeMarked(bus, replica);
  return retired;
}

function countsOf(rows: readonly SessionRow[]): { trees: number; sessions: number } {
  return { trees: rows.filter(({ parent }) => parent === null).length, sessions: rows.length };
}

/** The sessions that must stay in the logs, closed or not. */
export function neededSessions(replica: Replica, control: Control): Set<string | undefined> {
  const runs = [...control.values].flatMap(([key, value]) => {
    const schedule = key.startsWith(SCHEDULE_KEY_PREFIX) ? Schedule.safeParse(value).data : null;
    return schedule?.plan ? [schedule.starting?.session, schedule.lastRun?.session] : [];
  });
  // A message that cannot be read here may be live work to a newer Bestir.
  const unread = replica.setAside.map(({ subject }) => subject.split(".")[2]);
  return new Set([...runs, ...unread]);
}

export function removedHosts(control: Control): Set<string> {
  const removed = [...control.values].filter(
    ([key, value]) => key.startsWith(HOST_KEY_PREFIX) && HostRecord.safeParse(value).data?.removed,
  );
  return new Set(removed.map(([key]) => key.slice(HOST_KEY_PREFIX.length)));
}
