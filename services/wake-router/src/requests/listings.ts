// Pages of all sessions and of all wakes, whether in memory or in the archive. A cursor is a place in
// a log, so a listing skips nothing when trees are archived or pruned between pages.
import type { Bus } from "@bestir/bus";
import {
  type Group,
  groupsOutOfMemory,
  isOlderThan,
  isWithin,
  type Ledger,
  listedWake,
  outOfMemory,
  rowOf,
  type Session,
  type SessionRow,
} from "@bestir/core";
import {
  ListedSession,
  ListedWake,
  PAGE_ROWS_MAX,
  type Page,
  pageByPlace,
  Unavailable,
  type Wake,
} from "@bestir/protocol";
import * as z from "zod";
import type { Context } from "../context.ts";

const Placed = z.object({ seq: z.number() });

/** A page of the sessions at or below `root`. `old` has the archived ones that `since` leaves out. */
export function sessionPage(
  ledger: Ledger,
  {
    from,
    root = null,
    since = 0,
  }: { from: number; root?: string | null; since?: number | undefined },
): Page<SessionRow> & { old: SessionRow[] } {
  const recent = [...ledger.sessions.values()].map(rowOf);
  const old: SessionRow[] = [];
  for (const { row, group } of outOfMemory(ledger))
    (isOlderThan(since, group) ? old : recent).push(row);
  const rows = recent.filter(({ id }) => isWithin(ledger, id, root)).sort((a, b) => a.seq - b.seq);
  return { ...pageByPlace(rows, from, ({ seq }) => seq), old };
}

/** For each id that is a session's: the session if it is in memory, or else what the archive lists. */
export async function sessionsOrListed(
  { bus, replica: { ledger } }: Context,
  ids: readonly string[],
): Promise<(Session | ListedSession)[]> {
  const tables = new Map<Group, Promise<readonly unknown[]>>();
  const listed = async (id: string, group: Group): Promise<ListedSession> => {
    const table = tables.get(group) ?? tableOf(bus, group, "sessions");
    tables.set(group, table);
    return ListedSession.parse((await table)[group.sessions.findIndex((row) => row.id === id)]);
  };
  const found = ids.map((id) => {
    const group = ledger.archived.get(id)?.group;
    return ledger.sessions.get(id) ?? (group && listed(id, group));
  });
  return (await Promise.all(found)).filter((one) => one !== undefined);
}

/** Up to a page and one more of these wakes, from the place `from`. Only sessions in memory count. */
export function wakesFrom(ledger: Ledger, wakes: readonly Wake[], from: number): ListedWake[] {
  const rows: ListedWake[] = [];
  for (const wake of wakes) {
    const session = ledger.placeOf(wake) >= from ? ledger.sessions.get(wake.session) : undefined;
    if (session && rows.push(listedWake(ledger, session, wake)) > PAGE_ROWS_MAX) break;
  }
  return rows;
}

/** A page of the fleet's wakes. With `isWanted`, the groups of the archive that fail it are passed over. */
export async function wakePage(
  { bus, replica: { ledger } }: Context,
  from: number,
  isWanted: (group: Group) => boolean = () => true,
): Promise<Page<ListedWake>> {
  let rows: { seq: number; read(): ListedWake }[] = wakesFrom(ledger, ledger.wakes, from).map(
    (row) => ({ seq: row.seq, read: () => row }),
  );
  const groups = groupsOutOfMemory(ledger)
    .flatMap((group) => (group.wakes && isWanted(group) ? { group, ...group.wakes } : []))
    .filter(({ last }) => last >= from)
    .sort((a, b) => a.first - b.first);
  for (const { group, first } of groups) {
    if (first > (rows[PAGE_ROWS_MAX]?.seq ?? Infinity)) break;
    const table = await tableOf(bus, group, "wakes");
    const start = firstAtOrAfter(table, from);
    const more = table.slice(start, start + PAGE_ROWS_MAX + 1).map((row) => {
      return { ...Placed.parse(row), read: () => ListedWake.parse(row) };
    });
    rows = [...rows, ...more].sort((a, b) => a.seq - b.seq).slice(0, PAGE_ROWS_MAX + 1);
  }
  const page = pageByPlace(rows, from, ({ seq }) => seq);
  // A part of a group may have been pruned while the whole was in memory.
  const kept = page.rows
    .map((row) => row.read())
    .filter(({ view }) => !ledger.retired.has(view.session));
  return { rows: kept, next: page.next };
}

function firstAtOrAfter(table: readonly unknown[], seq: number): number {
  let [low, high] = [0, table.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (Placed.parse(table[middle]).seq < seq) low = middle + 1;
    else high = middle;
  }
  return low;
}

async function tableOf(
  bus: Bus,
  { key }: Group,
  table: "sessions" | "wakes",
): Promise<readonly unknown[]> {
  const rows = await bus.direct.archive.read(key, table);
  if (rows === null) throw new Unavailable(`the archive no longer has ${key}`);
  return rows;
}
