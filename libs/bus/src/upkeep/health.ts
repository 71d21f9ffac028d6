import { isOutOfSpace } from "@bestir/protocol";
import { DiscardPolicy, StorageType } from "@nats-io/jetstream";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { ARCHIVE, DISK_STREAMS, ITEMS, type StreamName, WAKES } from "../stores/stores.ts";

const LOGS: readonly string[] = [ITEMS.name, WAKES.name, ARCHIVE.name];

/** How a store that must last is set up on the server now, whoever has edited it since. */
export interface StoreFacts {
  readonly name: string;
  /** Each way in which it can lose what it has acknowledged. */
  readonly hazards: readonly string[];
  readonly replicas: number;
  /** From 0 to 1, by whichever of its limits is nearest. */
  readonly fullness: number;
}

/** The address that the server says it listens on, and whether it is one of a cluster. */
export function serverPlace({ nats: { info } }: Bus): { listensOn: string; clustered: boolean } {
  return { listensOn: info?.host ?? "", clustered: Boolean(info?.cluster) };
}

export async function storeFacts(bus: Bus): Promise<StoreFacts[]> {
  const factsOf = async ({ name }: StreamName): Promise<StoreFacts> => {
    const info = await bus.direct.find(name);
    if (info === null) return { name, hazards: ["is missing"], replicas: 0, fullness: 0 };
    const { config, state } = info;
    const hazards = [
      config.storage !== StorageType.File && "is kept in memory",
      config.persist_mode === "async" && "acknowledges before it writes",
      config.max_age > 0 && "drops messages by age",
      LOGS.includes(name) && config.discard !== DiscardPolicy.New && "drops old messages when full",
    ].filter((hazard) => hazard !== false);
    // A limit of -1 means none.
    const fullness = Math.max(0, state.messages / config.max_msgs, state.bytes / config.max_bytes);
    return { name, hazards, replicas: config.num_replicas, fullness };
  };
  // The first release makes no archive. Whether one has been lost is for `checkStores` to say.
  const hasArchive = (await bus.direct.find(ARCHIVE.name)) !== null;
  return Promise.all(DISK_STREAMS.filter((one) => hasArchive || one !== ARCHIVE).map(factsOf));
}

const Stamped = z.object({ ts: z.string() });

/** Now, in milliseconds on the clock that stamps what is stored. */
export async function serverTime(bus: Bus): Promise<number> {
  const info = await (await bus.direct.manager()).streams.info(ITEMS.name);
  return Date.parse(Stamped.parse(info).ts);
}

/**
 * False if a full disk has stopped a store, as it does a newer server's for good. Such a store meets
 * a write with silence, but names its fault when asked to purge, even a subject that holds nothing.
 */
export async function takesWrites(bus: Bus): Promise<boolean> {
  const stopped = DISK_STREAMS.map((stream) =>
    bus.direct
      .purge(stream, stream.subjects.replace(">", "_probe"))
      .then(() => false, isOutOfSpace),
  );
  return !(await Promise.all(stopped)).includes(true);
}
