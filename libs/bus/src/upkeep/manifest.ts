import { newId } from "@bestir/machine";
import { FORMAT_VERSION, newerFormatIn, Refusal, Unavailable } from "@bestir/protocol";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { isLostRace, isMissingStream, jsonIn } from "../stores/jetstream.ts";

/** In the `control` bucket. It is written last, so it tells a lost store from one not made yet. */
export const MANIFEST_SUBJECT = "$KV.control.stores";
const WRITE_TRIES_MAX = 20;

/** Of the messages up to `end`, `kept` are neither retired nor archived. None after `end` is ever purged. */
const LogCount = z.looseObject({ end: z.number(), kept: z.number() });

/** What the logs must hold. It is stored before anything is purged, so that no purge looks like a loss. */
const Checkpoint = z.looseObject({
  /** The place in `ITEMS` of the last mark that the counts allow for, or 0. */
  mark: z.number(),
  ITEMS: LogCount,
  WAKES: LogCount,
});
export type Checkpoint = z.infer<typeof Checkpoint>;

/** The keys that a bucket has at least, and a place after which nothing was purged. */
const BucketCounts = z.looseObject({ keys: z.number(), purgedThrough: z.number() });
export type BucketCounts = z.infer<typeof BucketCounts>;

/** What the bus says of its own disk stores. */
const Manifest = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** New after a restore or a salvage, which voids whatever a home had noted of these stores. */
  id: z.string().optional(),
  /** Set from the first write of a restore to its last. */
  restoring: z.boolean().optional(),
  /** By log, a place that it is known to have come to. Pruning never takes a log back. */
  reached: z.record(z.string(), z.number()).optional(),
  /** Missing on a bus that only the first release has used. */
  checkpoint: Checkpoint.optional(),
  buckets: z.record(z.string(), BucketCounts).optional(),
});
export type Manifest = z.infer<typeof Manifest>;

export function newManifest(fields: Partial<Manifest> = {}): Manifest {
  return { ...fields, v: FORMAT_VERSION, id: newId() };
}

/** Null if the stores were never made, or the bucket is lost. */
export async function readManifest(bus: Bus): Promise<{ manifest: Manifest; seq: number } | null> {
  const message = await (await bus.direct.manager()).streams
    .getMessage("KV_control", { last_by_subj: MANIFEST_SUBJECT })
    .catch((error: unknown) => (isMissingStream(error) ? null : Promise.reject(error)));
  if (message === null) return null;
  const value = jsonIn(message);
  const manifest = Manifest.safeParse(value).data;
  if (manifest !== undefined) return { manifest, seq: message.seq };
  const newer = newerFormatIn(value);
  throw new Refusal(
    newer === null
      ? `The bus's record of its stores, ${MANIFEST_SUBJECT}, is damaged. Use \`bestir restore\` on an empty bus.`
      : `The data on this bus is ${newer}. Upgrade Bestir to use it.`,
  );
}

/** With `seq`, it is written only over the one that was read there. False if it was not. */
export function writeManifest(bus: Bus, manifest: Manifest, seq?: number): Promise<boolean> {
  return bus.direct.client
    .publish(MANIFEST_SUBJECT, JSON.stringify(manifest), { expect: { lastSubjectSequence: seq } })
    .then(
      () => true,
      (error: unknown) => (isLostRace(error) ? false : Promise.reject(error)),
    );
}

/** Stores what `change` makes of the manifest, by compare-and-set, and gives that. */
export async function changeManifest(
  bus: Bus,
  change: (manifest: Manifest) => Promise<Manifest>,
): Promise<Manifest> {
  for (let tries = 0; tries < WRITE_TRIES_MAX; tries++) {
    const stored = await readManifest(bus);
    if (stored === null) break;
    const next = await change(stored.manifest);
    const isSame = JSON.stringify(next) === JSON.stringify(stored.manifest);
    if (isSame || (await writeManifest(bus, next, stored.seq))) return next;
  }
  throw new Unavailable("the bus's record of its stores could not be written");
}
