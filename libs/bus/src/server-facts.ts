import { DiscardPolicy, StorageType } from "@nats-io/jetstream";
import type { Bus } from "./connection.ts";
import { isMissingStream, managerOf } from "./jetstream.ts";
import { ITEMS, WAKES } from "./streams.ts";

const LOGS: readonly string[] = [ITEMS.name, WAKES.name];
const DISK_STREAMS = [...LOGS, "KV_claims", "KV_restore", "KV_control"];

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
  const manager = await managerOf(bus);
  const factsOf = async (name: string): Promise<StoreFacts> => {
    const info = await manager.streams
      .info(name)
      .catch((error: unknown) => (isMissingStream(error) ? null : Promise.reject(error)));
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
  return Promise.all(DISK_STREAMS.map(factsOf));
}
