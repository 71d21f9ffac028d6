import { type Home, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION, Refusal } from "@bestir/protocol";
import { DiscardPolicy, StorageType, type StreamInfo } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import * as z from "zod";
import type { Bus } from "./connection.ts";
import { clientOf, isMissingStream, managerOf } from "./jetstream.ts";
import { readManifest, writeManifest } from "./manifest.ts";

export const ITEMS = { name: "ITEMS", subjects: "item.>" } as const;
export const WAKES = { name: "WAKES", subjects: "wake.>" } as const;
export const TERMINAL_EVENTS = { name: "TERMINAL_EVENTS", subjects: "terminal.>" } as const;
/** The stream behind the `control` bucket. */
export const CONTROL = { name: "KV_control", subjects: "$KV.control.>" } as const;

export interface StreamName {
  readonly name: string;
  readonly subjects: string;
}

const DISK_BUCKETS = ["claims", "restore", "control"] as const;
export type BucketName = (typeof DISK_BUCKETS)[number] | "terminals";

export const DISK_STREAMS: readonly StreamName[] = [
  ITEMS,
  WAKES,
  ...DISK_BUCKETS.map((name) => ({ name: `KV_${name}`, subjects: `$KV.${name}.>` })),
];

/** A full log refuses new messages. Dropping old ones would reopen their subjects. */
const LOG_MESSAGES_MAX = 10_000_000;
const FRAMES_SIZE_MAX_BYTES = 32 * 1024 * 1024;
const FRAMES_PER_TERMINAL_MAX = 256;

const Provisioned = z.looseObject({ v: z.literal(FORMAT_VERSION), buses: z.array(z.string()) });

/**
 * Makes the stores of a new bus, and the memory stores of one that has restarted. A disk store that
 * has gone missing is never made again: an empty log would mint every wake afresh or lose it.
 */
export async function ensureStores(bus: Bus, home: Home): Promise<void> {
  // The centre keeps the stores, and a joined host cannot touch them.
  if (bus.address.joined) return;
  const asked = bus.address.replicas ?? 1;
  if (asked > 1 && !bus.isClustered) {
    throw new Refusal(
      `${asked} replicas need a cluster of ${asked} servers, and ${bus.address.server} stands alone. Leave --replicas out, or see \`bestir bus init\`.`,
    );
  }
  const manager = await managerOf(bus);
  const buckets = new Kvm(clientOf(bus));
  if (!(await checkStores(bus, home))) {
    await createDiskStores(bus);
    await writeManifest(bus, { v: FORMAT_VERSION }, 0);
  }
  // A full disk must not keep a service from starting, and from pruning.
  await noteReached(bus).catch(() => {});
  const provisioned = await readJson(home.provisioned, Provisioned);
  if (!provisioned?.buses.includes(nameOf(bus))) {
    const buses = [...(provisioned?.buses ?? []), nameOf(bus)];
    await writeJson(home.provisioned, { ...provisioned, v: FORMAT_VERSION, buses });
  }

  // The number only ever rises, so a service that was not told of it does no harm.
  const replicas = Math.max(asked, (await manager.streams.info(ITEMS.name)).config.num_replicas);
  await buckets.create("terminals", { storage: StorageType.Memory, replicas });
  if ((await infoOf(bus, TERMINAL_EVENTS.name)) === null) {
    await manager.streams.add({
      name: TERMINAL_EVENTS.name,
      subjects: [TERMINAL_EVENTS.subjects],
      storage: StorageType.Memory,
      max_bytes: FRAMES_SIZE_MAX_BYTES,
      max_msgs_per_subject: FRAMES_PER_TERMINAL_MAX,
      num_replicas: replicas,
    });
  }
  if (replicas > 1) await replicate(bus, replicas);
}

/** False for a bus that never had its disk stores. Refuses one that has lost any of them. */
export async function checkStores(bus: Bus, home: Home): Promise<boolean> {
  const { manifest } = (await readManifest(bus)) ?? {};
  if (manifest?.restoring) {
    throw new Refusal(
      "A restore of this bus has not finished. Wait for it, or run `bestir restore` again.",
    );
  }
  const provisioned = await readJson(home.provisioned, Provisioned);
  if (manifest === undefined && !provisioned?.buses.includes(nameOf(bus))) return false;
  for (const { name } of DISK_STREAMS) {
    const info = await infoOf(bus, name);
    // Without a leader, the answer is that of a replica, which may be behind.
    const isCurrent = !bus.isClustered || Boolean(info?.cluster?.leader);
    const isBehind = isCurrent && (info?.state.last_seq ?? 0) < (manifest?.reached?.[name] ?? 0);
    if (info !== null && !isBehind) continue;
    throw new Refusal(
      `The bus has lost ${info === null ? "its" : "messages of its"} ${name} store. Put the server's data back, use \`bestir restore\` on a backup, or start afresh with a new BESTIR_HOME and an empty bus.`,
    );
  }
  return true;
}

/** Notes how far the logs have come, so that one whose files have gone is not taken for a short one. */
export async function noteReached(bus: Bus): Promise<void> {
  const stored = await readManifest(bus);
  if (stored === null) return;
  const reached = { ...stored.manifest.reached };
  let hasGrown = false;
  for (const { name } of [ITEMS, WAKES]) {
    const end = (await infoOf(bus, name))?.state.last_seq ?? 0;
    if (end <= (reached[name] ?? 0)) continue;
    reached[name] = end;
    hasGrown = true;
  }
  if (hasGrown) await writeManifest(bus, { ...stored.manifest, reached }, stored.seq);
}

/** Makes those that are missing. */
export async function createDiskStores(bus: Bus): Promise<void> {
  const { streams } = await managerOf(bus);
  const replicas = bus.address.replicas ?? 1;
  for (const { name, subjects } of [ITEMS, WAKES]) {
    if ((await infoOf(bus, name)) !== null) continue;
    await streams.add({
      name,
      subjects: [subjects],
      storage: StorageType.File,
      discard: DiscardPolicy.New,
      max_msgs: LOG_MESSAGES_MAX,
      num_replicas: replicas,
    });
  }
  const buckets = new Kvm(clientOf(bus));
  for (const name of DISK_BUCKETS)
    await buckets.create(name, { storage: StorageType.File, replicas });
}

/** Null for a stream that does not exist. */
export async function infoOf(
  bus: Bus,
  stream: string,
  filter?: string,
): Promise<StreamInfo | null> {
  return (await managerOf(bus)).streams
    .info(stream, filter === undefined ? {} : { subjects_filter: filter })
    .catch((error: unknown) => (isMissingStream(error) ? null : Promise.reject(error)));
}

function nameOf({ address }: Bus): string {
  return address.embedded ? "embedded" : address.server;
}

async function replicate(bus: Bus, replicas: number): Promise<void> {
  const { streams } = await managerOf(bus);
  const buckets = [...DISK_BUCKETS, "terminals"].map((name) => `KV_${name}`);
  for (const name of [ITEMS.name, WAKES.name, TERMINAL_EVENTS.name, ...buckets]) {
    const { config } = await streams.info(name);
    if (config.num_replicas < replicas) await streams.update(name, { num_replicas: replicas });
  }
}
