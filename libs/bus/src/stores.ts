import { type Home, readJson, writeJson } from "@bestir/host";
import { FORMAT_VERSION, Refusal } from "@bestir/protocol";
import { DiscardPolicy, StorageType } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { z } from "zod";
import type { Bus } from "./connection.ts";
import { clientOf, isMissingStream, managerOf } from "./jetstream.ts";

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

/** A full log refuses new messages. Dropping old ones would reopen their subjects. */
const LOG_MESSAGES_MAX = 10_000_000;
const FRAMES_SIZE_MAX_BYTES = 32 * 1024 * 1024;
const FRAMES_PER_TERMINAL_MAX = 256;

/** In the `control` bucket. It is written last, so it tells a lost store from one not made yet. */
const COMPLETE_KEY = "stores";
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
  const exists = (stream: string): Promise<boolean> =>
    manager.streams.info(stream).then(
      () => true,
      (error: unknown) => (isMissingStream(error) ? false : Promise.reject(error)),
    );

  const provisioned = await readJson(home.provisioned, Provisioned);
  const busName = bus.address.embedded ? "embedded" : bus.address.server;
  const knownHere = provisioned?.buses.includes(busName) ?? false;
  const complete =
    (await exists("KV_control")) && (await (await buckets.open("control")).get(COMPLETE_KEY));

  if (complete || knownHere) {
    for (const stream of [ITEMS.name, WAKES.name, ...DISK_BUCKETS.map((name) => `KV_${name}`)]) {
      if (await exists(stream)) continue;
      throw new Refusal(
        `The bus has lost its ${stream} store. Restore the server's data from a backup, or start afresh with a new BESTIR_HOME and an empty bus.`,
      );
    }
  } else {
    for (const { name, subjects } of [ITEMS, WAKES]) {
      await manager.streams.add({
        name,
        subjects: [subjects],
        storage: StorageType.File,
        discard: DiscardPolicy.New,
        max_msgs: LOG_MESSAGES_MAX,
        num_replicas: asked,
      });
    }
    for (const name of DISK_BUCKETS) {
      await buckets.create(name, { storage: StorageType.File, replicas: asked });
    }
    const control = await buckets.open("control");
    await control.put(COMPLETE_KEY, JSON.stringify({ v: FORMAT_VERSION }));
  }
  if (!knownHere) {
    const buses = [...(provisioned?.buses ?? []), busName];
    await writeJson(home.provisioned, { ...provisioned, v: FORMAT_VERSION, buses });
  }

  // The number only ever rises, so a service that was not told of it does no harm.
  const replicas = Math.max(asked, (await manager.streams.info(ITEMS.name)).config.num_replicas);
  await buckets.create("terminals", { storage: StorageType.Memory, replicas });
  if (!(await exists(TERMINAL_EVENTS.name))) {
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

async function replicate(bus: Bus, replicas: number): Promise<void> {
  const { streams } = await managerOf(bus);
  const buckets = [...DISK_BUCKETS, "terminals"].map((name) => `KV_${name}`);
  for (const name of [ITEMS.name, WAKES.name, TERMINAL_EVENTS.name, ...buckets]) {
    const { config } = await streams.info(name);
    if (config.num_replicas < replicas) await streams.update(name, { num_replicas: replicas });
  }
}
