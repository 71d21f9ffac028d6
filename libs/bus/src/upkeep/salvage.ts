import { hasEnded, headerFor, latestItem } from "@bestir/core";
import { type Home, newId } from "@bestir/machine";
import type { Bus } from "../connection/bus.ts";
import { Replica } from "../readers/replica.ts";
import { CLAIMS, CONTROL, ITEMS } from "../stores/stores.ts";
import { countsOf, findLosses } from "./integrity.ts";
import { newManifest, readManifest, writeManifest } from "./manifest.ts";
import { createDiskStores } from "./provision.ts";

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
  const stores = [...new Set([...losses.map(({ store }) => store), ...short])];
  if (stores.length === 0) return { stores, aborted: [] };

  // What looks unfinished may have finished in a lost entry, or be held by a lost halt. A lost wake
  // needs no such care: it is minted again under its old id, and its receipt still stands.
  const isInDoubt = stores.includes(ITEMS.name) || stores.includes(CONTROL.name);
  const sessions = [...replica.ledger.sessions.values()];
  const aborted = sessions.filter((session) => isInDoubt && !hasEnded(session));
  for (const session of aborted) {
    const header = headerFor(session, Date.now(), latestItem(session));
    await replica.append({ ...header, type: "abort", id: newId(), from: null, force: true });
  }
  const buckets = {
    [CLAIMS.name]: await countsOf(bus, CLAIMS),
    [CONTROL.name]: await countsOf(bus, CONTROL),
  };
  const checkpoint = await replica.checkpoint();
  await writeManifest(bus, newManifest({ ...manifest, reached: {}, checkpoint, buckets }));
  return { stores, aborted: aborted.map(({ id }) => id) };
}
