import type { Home } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { DiscardPolicy, StorageType } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import type { Bus } from "../connection/bus.ts";
import {
  ARCHIVE,
  DISK_BUCKETS,
  DISK_STREAMS,
  ITEMS,
  type StreamName,
  streamOf,
  TERMINAL_EVENTS,
  WAKES,
} from "../stores/stores.ts";
import { checkStores, noteProvisioned } from "./integrity.ts";
import { newManifest, writeManifest } from "./manifest.ts";

/** A full log refuses new messages. Dropping old ones would reopen their subjects. */
const LOG_MESSAGES_MAX = 10_000_000;
const FRAMES_SIZE_MAX_BYTES = 32 * 1024 * 1024;
const FRAMES_PER_TERMINAL_MAX = 256;

/**
 * Makes the stores of a new bus, and the memory stores of one that has restarted. A disk store that
 * has gone missing is never made again: an empty log would mint every wake afresh or lose it.
 */
export async function ensureStores(bus: Bus, home: Home): Promise<void> {
  // The centre keeps the stores, and a joined host cannot touch them.
  if (!bus.isDirect) return;
  const asked = bus.address.replicas ?? 1;
  if (asked > 1 && !bus.isClustered) {
    throw new Refusal(
      `${asked} replicas need a cluster of ${asked} servers, and ${bus.address.server} stands alone. Leave --replicas out, or see \`bestir bus init\`.`,
    );
  }
  const manager = await bus.direct.manager();
  const buckets = new Kvm(bus.direct.client);
  if (!(await checkStores(bus, home))) {
    await createDiskStores(bus);
    const empty = { end: 0, kept: 0 };
    const checkpoint = { mark: 0, ITEMS: empty, WAKES: empty };
    await writeManifest(bus, newManifest({ checkpoint }), 0);
  }
  await noteProvisioned(bus, home);

  // The number only ever rises, so a service that was not told of it does no harm.
  const replicas = Math.max(asked, (await manager.streams.info(ITEMS.name)).config.num_replicas);
  await createLog(bus, ARCHIVE, replicas);
  await buckets.create("terminals", { storage: StorageType.Memory, replicas });
  if ((await bus.direct.find(TERMINAL_EVENTS.name)) === null) {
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

/** Makes those that are missing. */
export async function createDiskStores(bus: Bus): Promise<void> {
  const replicas = bus.address.replicas ?? 1;
  for (const stream of [ITEMS, WAKES, ARCHIVE]) await createLog(bus, stream, replicas);
  const buckets = new Kvm(bus.direct.client);
  for (const name of DISK_BUCKETS)
    await buckets.create(name, { storage: StorageType.File, replicas });
}

async function createLog(
  bus: Bus,
  { name, subjects }: StreamName,
  replicas: number,
): Promise<void> {
  if ((await bus.direct.find(name)) !== null) return;
  await (await bus.direct.manager()).streams.add({
    name,
    subjects: [subjects],
    storage: StorageType.File,
    discard: DiscardPolicy.New,
    max_msgs: LOG_MESSAGES_MAX,
    num_replicas: replicas,
  });
}

async function replicate(bus: Bus, replicas: number): Promise<void> {
  const { streams } = await bus.direct.manager();
  for (const { name } of [...DISK_STREAMS, TERMINAL_EVENTS, streamOf("terminals")]) {
    const { config } = await streams.info(name);
    if (config.num_replicas < replicas) await streams.update(name, { num_replicas: replicas });
  }
}

/**
 * Empties a log, so that its next message comes after the place `end`. The archive holds places of
 * the logs as they were, and what follows must come later.
 */
export async function skipTo(bus: Bus, { name }: StreamName, end: number): Promise<void> {
  if ((await bus.direct.info(name)).state.last_seq >= end) return;
  await (await bus.direct.manager()).streams.purge(name, { seq: end + 1 });
  if ((await bus.direct.info(name)).state.last_seq >= end) return;
  throw new Refusal(`This nats-server cannot begin ${name} at a later place. Use a newer one.`);
}

/** Enough for some marks, and for the entries that get in ahead of them. */
const ROOM = { messages: 100, bytes: 4 * 1024 * 1024 };

/**
 * Lets a full log take a mark. The limit is never lowered again, because a server drops
 * the oldest messages of a stream that it finds above its limit.
 */
export async function makeRoom(bus: Bus, { name }: StreamName): Promise<void> {
  const { config, state } = await bus.direct.info(name);
  // A limit of -1 means none.
  const raised = (limit: number, needed: number): number =>
    limit < 0 ? limit : Math.max(limit, needed);
  await (await bus.direct.manager()).streams.update(name, {
    max_msgs: raised(config.max_msgs, state.messages + ROOM.messages),
    max_bytes: raised(config.max_bytes, state.bytes + ROOM.bytes),
  });
}
