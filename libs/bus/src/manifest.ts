import { FORMAT_VERSION, newerFormatIn, Refusal } from "@bestir/protocol";
import * as z from "zod";
import { type Bus, jsonIn } from "./connection.ts";
import { clientOf, isLostRace, isMissingStream, managerOf } from "./jetstream.ts";

/** In the `control` bucket. It is written last, so it tells a lost store from one not made yet. */
export const MANIFEST_SUBJECT = "$KV.control.stores";

/** What the bus says of its own disk stores. */
const Manifest = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** Set from the first write of a restore to its last. */
  restoring: z.boolean().optional(),
  /** By log, a place that it is known to have come to. Pruning never takes a log back. */
  reached: z.record(z.string(), z.number()).optional(),
});
export type Manifest = z.infer<typeof Manifest>;

/** Null if the stores were never made, or the bucket is lost. */
export async function readManifest(bus: Bus): Promise<{ manifest: Manifest; seq: number } | null> {
  const message = await (await managerOf(bus)).streams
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

/** With `seq`, it is written only over the one that was read there. */
export async function writeManifest(bus: Bus, manifest: Manifest, seq?: number): Promise<void> {
  await clientOf(bus)
    .publish(MANIFEST_SUBJECT, JSON.stringify(manifest), { expect: { lastSubjectSequence: seq } })
    .catch((error: unknown) => (isLostRace(error) ? null : Promise.reject(error)));
}
