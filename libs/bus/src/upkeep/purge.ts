import { checksClaimId } from "@bestir/protocol";
import type { JetStreamManager } from "@nats-io/jetstream";
import type { Bus } from "../connection/bus.ts";
import type { Replica } from "../readers/replica.ts";
import { CLAIMS, ITEMS, type StreamName, WAKES } from "../stores/stores.ts";
import type { LogName } from "./census.ts";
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
 * Removes all that the bus still holds of retired sessions. It asks the bus what that is, so it
 * finishes whatever an earlier call left undone.
 */
export async function purgeRetired(bus: Bus, replica: Replica): Promise<void> {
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

  const retired = replica.retiredBy(checkpoint);
  const sessions = new Set([...retired, ...retired.map(checksClaimId)]);
  for (const { stream, tail, log } of STEPS) {
    // What lands after the checkpoint is left for the next one.
    const limit = log && { seq: checkpoint[log].end + 1 };
    for (const prefix of await prefixesOf(manager, stream, tail, sessions)) {
      await manager.streams.purge(stream.name, { filter: prefix + tail, ...limit });
    }
  }
  await changeManifest(bus, async (manifest) =>
    // After a later mark, another wake-router may still be purging.
    manifest.checkpoint?.mark === checkpoint.mark
      ? withClaims(manifest, await countsOf(bus, CLAIMS))
      : manifest,
  );
}

/** In each of these streams, a subject goes on with the host and the session. */
async function prefixesOf(
  manager: JetStreamManager,
  { name, subjects }: StreamName,
  tail: string,
  sessions: ReadonlySet<string>,
): Promise<Set<string>> {
  const pattern = subjects.replace(">", "*.*");
  const { state } = await manager.streams.info(name, { subjects_filter: pattern + tail });
  const length = pattern.split(".").length;
  const prefixes = new Set<string>();
  for (const subject of Object.keys(state.subjects ?? {})) {
    const tokens = subject.split(".", length);
    // A session could be given the id `retirement`, and the marks must outlast it.
    if (tokens.at(-2) !== "_" && sessions.has(tokens.at(-1) ?? "")) prefixes.add(tokens.join("."));
  }
  return prefixes;
}
