// Finding out that a disk store has lost something, before anything is decided without it. The
// server's counts are checked here, at each connection, and `Census` checks what is really read.
import { type Home, newId, readJson, writeJson } from "@bestir/machine";
import {
  archiveMarkSubject,
  FORMAT_VERSION,
  Refusal,
  retirementSubject,
  Unavailable,
} from "@bestir/protocol";
import type { StreamState } from "@nats-io/jetstream";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import {
  ARCHIVE,
  CLAIMS,
  CONTROL,
  DISK_STREAMS,
  ITEMS,
  type StreamName,
} from "../stores/stores.ts";
import { LOG_NAMES } from "./census.ts";
import { type BucketCounts, changeManifest, type Manifest, readManifest } from "./manifest.ts";

const CHECK_TRIES_MAX = 5;

const Provisioned = z.looseObject({ v: z.literal(FORMAT_VERSION), buses: z.array(z.string()) });

/** How far each store has come. It is in the home, since the `control` bucket cannot vouch for itself. */
const Reached = z.object({
  v: z.literal(FORMAT_VERSION),
  /** The manifest's id. */
  stores: z.string().optional(),
  reached: z.record(z.string(), z.number()),
});

/** A store that is gone, or has lost messages. */
export interface Loss {
  readonly store: string;
  readonly isGone: boolean;
}

export function lossRefusal({ store, isGone }: Loss): Refusal {
  return new Refusal(
    `The bus has lost ${isGone ? "its" : "messages of its"} ${store} store, so finished work could run again. Run \`bestir down --all\`, then \`bestir restore\` on a backup, or \`bestir salvage\` to go on with what is left.`,
  );
}

/** False for a bus that never had its disk stores. Refuses one that has lost any of them. */
export async function checkStores(bus: Bus, home: Home): Promise<boolean> {
  const losses = await findLosses(bus, home);
  if (losses?.[0] !== undefined) throw lossRefusal(losses[0]);
  return losses !== null;
}

/** Null for a bus that never had its disk stores. */
export async function findLosses(bus: Bus, home: Home): Promise<Loss[] | null> {
  // Each of these is written after what it speaks of, so each is read before.
  const provisioned = await readJson(home.provisioned, Provisioned);
  const noted = await readJson(home.reached, Reached);
  for (let tries = 0; tries < CHECK_TRIES_MAX; tries++) {
    const { manifest, seq } = (await readManifest(bus)) ?? {};
    if (manifest?.restoring) {
      throw new Refusal(
        "A restore of this bus has not finished. Wait for it, or run `bestir restore` again.",
      );
    }
    if (manifest === undefined && !provisioned?.buses.includes(nameOf(bus))) return null;
    const reached =
      manifest?.id !== undefined && noted?.stores === manifest.id ? noted.reached : {};
    const losses = await lossesAgainst(bus, manifest, reached);
    // A prune that began meanwhile has changed the manifest first.
    if (losses.length === 0 || (await readManifest(bus))?.seq === seq) return losses;
  }
  throw new Unavailable("the stores kept changing while they were checked");
}

async function lossesAgainst(
  bus: Bus,
  manifest: Manifest | undefined,
  reached: Readonly<Record<string, number>>,
): Promise<Loss[]> {
  const losses: Loss[] = [];
  for (const stream of DISK_STREAMS) {
    const { name: store } = stream;
    // Until a mark refers to it, nothing is lost with the archive. The first release made none.
    if (stream === ARCHIVE && !(await hasMark(bus, archiveMarkSubject("*"), 0))) continue;
    if ((await bus.direct.find(store)) === null) {
      losses.push({ store, isGone: true });
      continue;
    }
    const { state } = await bus.direct.info(store);
    const isLost =
      manifest === undefined
        ? stream === CONTROL
        : state.last_seq < Math.max(reached[store] ?? 0, manifest.reached?.[store] ?? 0) ||
          ((await isShort(bus, stream, state, manifest)) &&
            (stream === CONTROL || !(await hasUncountedMark(bus, manifest))));
    if (isLost) losses.push({ store, isGone: false });
  }
  return losses;
}

async function isShort(
  bus: Bus,
  stream: StreamName,
  { messages, last_seq }: StreamState,
  { checkpoint, buckets }: Manifest,
): Promise<boolean> {
  const log = LOG_NAMES.find((name) => name === stream.name);
  if (log !== undefined) {
    const counted = checkpoint?.[log];
    // With no checkpoint, where the gaps lie decides, and only reading the log shows that.
    return counted !== undefined && messages < counted.kept + last_seq - counted.end;
  }
  // The fold erases terminals at any time, so the `restore` bucket has no count to go by.
  if (stream !== CLAIMS && stream !== CONTROL) return false;
  const { keys = 0, purgedThrough = 0 } = buckets?.[stream.name] ?? {};
  if (messages < keys) return true;
  return (
    last_seq > purgedThrough && (await bus.stores.lastSeqOn(stream, stream.subjects)) < last_seq
  );
}

/** The first release purges after a mark without storing a checkpoint. */
function hasUncountedMark(bus: Bus, { checkpoint }: Manifest): Promise<boolean> {
  return hasMark(bus, retirementSubject("*"), checkpoint?.mark ?? 0);
}

async function hasMark(bus: Bus, subjects: string, after: number): Promise<boolean> {
  if ((await bus.direct.find(ITEMS.name)) === null) return false;
  return (await bus.stores.lastSeqOn(ITEMS, subjects)) > after;
}

/** Stands for the counts of a bucket while it is being purged, when it may lack anything. */
export const PURGING: BucketCounts = { keys: 0, purgedThrough: Number.MAX_SAFE_INTEGER };

/** The counts of a bucket from which nothing more is to be purged. */
export async function countsOf(bus: Bus, { name }: StreamName): Promise<BucketCounts> {
  const { state } = await bus.direct.info(name);
  return { keys: state.messages, purgedThrough: state.last_seq };
}

/** Notes how far the stores have come, since after a crash the server takes a cut file for a short one. */
export async function noteReached(bus: Bus, home: Home): Promise<void> {
  const reached: Record<string, number> = {};
  const { id } = await changeManifest(bus, async (manifest) => {
    const next = { ...manifest, id: manifest.id ?? newId() };
    for (const { name } of DISK_STREAMS) {
      const { last_seq, messages } = (await bus.direct.info(name)).state;
      reached[name] = last_seq;
      const counts = manifest.buckets?.[name] ?? { keys: 0, purgedThrough: 0 };
      if (LOG_NAMES.some((log) => log === name)) {
        next.reached = { ...next.reached, [name]: Math.max(last_seq, next.reached?.[name] ?? 0) };
      } else if (name === CLAIMS.name || name === CONTROL.name) {
        if (counts.purgedThrough === PURGING.purgedThrough || messages <= counts.keys) continue;
        next.buckets = { ...next.buckets, [name]: { ...counts, keys: messages } };
      }
    }
    return next;
  });
  const noted = { v: FORMAT_VERSION, stores: id, reached };
  const earlier = await readJson(home.reached, Reached);
  if (JSON.stringify(earlier) !== JSON.stringify(noted)) await writeJson(home.reached, noted);
}

/** From now on, this home takes a bus with no stores for one that has lost them. */
export async function noteProvisioned(bus: Bus, home: Home): Promise<void> {
  const provisioned = await readJson(home.provisioned, Provisioned);
  if (provisioned?.buses.includes(nameOf(bus))) return;
  const buses = [...(provisioned?.buses ?? []), nameOf(bus)];
  await writeJson(home.provisioned, { ...provisioned, v: FORMAT_VERSION, buses });
}

function nameOf({ address }: Bus): string {
  return address.embedded ? "embedded" : address.server;
}
