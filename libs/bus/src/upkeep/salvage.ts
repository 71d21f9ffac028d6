import { abortEntry, archivedGroups, type Group, hasEnded } from "@bestir/core";
import { type Home, newId } from "@bestir/machine";
import { FORMAT_VERSION, RETIRED_SESSIONS_MAX } from "@bestir/protocol";
import type { Bus } from "../connection/bus.ts";
import { Replica } from "../readers/replica.ts";
import type { Table } from "../stores/archive.ts";
import { ARCHIVE, CLAIMS, CONTROL, ITEMS, WAKES } from "../stores/stores.ts";
import { countsOf, findLosses } from "./integrity.ts";
import { newManifest, readManifest, writeManifest } from "./manifest.ts";
import { createDiskStores, skipTo } from "./provision.ts";

export interface Salvaged {
  /** The stores that had lost something. If there are none, nothing was changed. */
  readonly stores: string[];
  readonly aborted: string[];
}

/**
 * Takes what is left of damaged stores for the whole. No service may be running. The loss is
 * forgotten only by the last write, so a salvage that is cut short can be run again.
 */
export async function salvageStores(bus: Bus, home: Home): Promise<Salvaged> {
  const losses = await findLosses(bus, home);
  if (losses === null) return { stores: [], aborted: [] };
  await createDiskStores(bus);
  const replica = await Replica.open(bus, { warn() {} }, { damaged: true });
  const { manifest } = (await readManifest(bus)) ?? {};
  // Without the manifest, nothing says whether the logs are whole.
  const short = manifest === undefined ? [] : await replica.lostLogs();
  const gone = await lostFromArchive(bus, replica);
  const damaged = [...losses.map(({ store }) => store), ...short];
  const stores = [...new Set(gone.length > 0 ? [...damaged, ARCHIVE.name] : damaged)];
  if (stores.length === 0) return { stores, aborted: [] };

  for (let at = 0; at < gone.length; at += RETIRED_SESSIONS_MAX) {
    const sessions = gone.slice(at, at + RETIRED_SESSIONS_MAX);
    const header = { v: FORMAT_VERSION, id: newId(), at: Date.now() } as const;
    await replica.mark(() => ({ ...header, type: "retirement", sessions }));
  }

  // What looks unfinished may have finished in a lost entry, or be held by a lost halt. A lost wake
  // needs no such care: it is minted again under its old id, and its receipt still stands.
  const isInDoubt = stores.includes(ITEMS.name) || stores.includes(CONTROL.name);
  const sessions = [...replica.ledger.sessions.values()];
  const aborted = sessions.filter((session) => isInDoubt && !hasEnded(session));
  for (const session of aborted) {
    await replica.append(abortEntry(session, Date.now(), { id: newId(), force: true }));
  }
  const buckets = {
    [CLAIMS.name]: await countsOf(bus, CLAIMS),
    [CONTROL.name]: await countsOf(bus, CONTROL),
  };
  const checkpoint = await replica.checkpoint();
  // A wake at a place that a mark accounts for would be taken to be in the archive.
  const end = archivedGroups(replica.ledger).reduce(
    (most, { wakesThrough }) => Math.max(most, wakesThrough),
    0,
  );
  if (checkpoint.WAKES.end < end) {
    await skipTo(bus, WAKES, end);
    checkpoint.WAKES = { end, kept: 0 };
  }
  await writeManifest(bus, newManifest({ ...manifest, reached: {}, checkpoint, buckets }));
  return { stores, aborted: aborted.map(({ id }) => id) };
}

/** The sessions whose past the archive no longer has. They can only be pruned. */
async function lostFromArchive(bus: Bus, { ledger }: Replica): Promise<string[]> {
  const lost = new Set<Group>();
  for (const group of archivedGroups(ledger)) {
    const tables: Table[] = group.wakes ? ["sessions", "log", "wakes"] : ["sessions", "log"];
    for (const table of tables) {
      if ((await bus.direct.archive.bytesOf(group.key, table)) === null) lost.add(group);
    }
  }
  return [...ledger.archived].flatMap(([id, { group }]) => (lost.has(group) ? id : []));
}
