import { archivedGroups } from "@bestir/core";
import { archiveMarkSubject, checksClaimId } from "@bestir/protocol";
import type { JetStreamManager } from "@nats-io/jetstream";
import type { Bus } from "../connection/bus.ts";
import type { Replica } from "../readers/replica.ts";
import { CLAIMS, ITEMS, type StreamName, WAKES } from "../stores/stores.ts";
import { markBefore } from "./archiving.ts";
import { type LogName, MARK_PREFIX } from "./census.ts";
import { countsOf, PURGING } from "./integrity.ts";
import { type BucketCounts, changeManifest, type Manifest } from "./manifest.ts";

/**
 * In this order, even a reader that knew nothing of retirement would never find a source without
 * its wake, and mint that again, or a wake without its receipt, and deliver that again.
 */
const STEPS: readonly { stream: StreamName; tail: string; log?: LogName }[] = [
  // An entry whose item has no dispatch is the source of nothing.
  { stream: ITEMS, tail: ".*.dispatch", log: "ITEMS" },
  { stream: WAKES, tail: ".>", log: "WAKES" },
  { stream: ITEMS, tail: ".>", log: "ITEMS" },
  { stream: CLAIMS, tail: "" },
];

/**
 * Removes all that the bus still holds of retired sessions, and all that the logs still hold of
 * archived ones. It asks the bus what that is, so it finishes whatever an earlier call left undone.
 */
export async function purgeMarked(bus: Bus, replica: Replica): Promise<void> {
  const manager = await bus.direct.manager();
  const withClaims = (manifest: Manifest, counts: BucketCounts): Manifest => ({
    ...manifest,
    buckets: { ...manifest.buckets, [CLAIMS.name]: counts },
  });
  // It is taken after the manifest is read, so it never takes the place of a later one.
  const { checkpoint } = await changeManifest(bus, async (manifest) => {
    const next = { ...manifest, checkpoint: await replica.checkpoint() };
    return next.checkpoint.mark === 0 ? next : withClaims(next, PURGING);
  });
  if (checkpoint === undefined || checkpoint.mark === 0) return;

  const { bounds, retired, marks } = replica.census.removable(checkpoint.mark);
  const claims = new Set([...retired, ...retired.map(checksClaimId)]);
  for (const { stream, tail, log } of STEPS) {
    for (const [prefix, id] of await prefixesOf(manager, stream, tail, log ? bounds : claims)) {
      // What lands after the checkpoint is left for the next one.
      const limit = log && { seq: Math.min(bounds.get(id)?.[log] ?? 0, checkpoint[log].end) + 1 };
      // To the server, a limit of 1 is none.
      if (limit?.seq === 1) continue;
      await manager.streams.purge(stream.name, { filter: prefix + tail, ...limit });
    }
  }
  const stored = await bus.direct.info(ITEMS.name, { subjects_filter: archiveMarkSubject("*") });
  for (const mark of marks) if (stored.state.subjects?.[mark]) await bus.direct.purge(ITEMS, mark);
  await removeUnusedGroups(bus, replica);
  await changeManifest(bus, async (manifest) =>
    // After a later mark, another wake-router may still be purging.
    manifest.checkpoint?.mark === checkpoint.mark
      ? withClaims(manifest, await countsOf(bus, CLAIMS))
      : manifest,
  );
}

/** Those that were pruned or archived anew, and those whose mark was never stored and now cannot be. */
async function removeUnusedGroups(bus: Bus, replica: Replica): Promise<void> {
  const keys = await bus.direct.archive.keys();
  // A mark that cannot be read here may name any of them.
  if (replica.setAside.some(({ subject }) => subject.startsWith(MARK_PREFIX))) return;
  const used = new Set(archivedGroups(replica.ledger).map(({ key }) => key));
  const unused = keys.filter((key) => !used.has(key) && markBefore(key) < replica.census.lastMark);
  for (const key of unused) await bus.direct.archive.remove(key);
}

/** In each of these streams, a subject goes on with the host and the session. Gives each one's session. */
async function prefixesOf(
  manager: JetStreamManager,
  { name, subjects }: StreamName,
  tail: string,
  sessions: { has(id: string): boolean },
): Promise<Map<string, string>> {
  const pattern = subjects.replace(">", "*.*");
  const { state } = await manager.streams.info(name, { subjects_filter: pattern + tail });
  const length = pattern.split(".").length;
  const prefixes = new Map<string, string>();
  for (const subject of Object.keys(state.subjects ?? {})) {
    const tokens = subject.split(".", length);
    const id = tokens.at(-1) ?? "";
    // A session could be given the id `retirement`, and the marks must outlast it.
    if (tokens.at(-2) !== "_" && sessions.has(id)) prefixes.set(tokens.join("."), id);
  }
  return prefixes;
}
