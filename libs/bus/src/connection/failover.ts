import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "@bestir/protocol";
import type { Logger } from "@bestir/runtime";
import { ITEMS } from "../stores/stores.ts";
import type { Bus } from "./bus.ts";

/** Longer than a cluster takes to elect new leaders, and a service to move to another server. */
export const FAILOVER_MS = 25_000;
/** Longer than an election, so that one is sat out. */
const FAULT_BORNE_MAX_MS = 10_000;
const PROBE_INTERVAL_MS = 2_000;

/** No claim can be renewed during a failover, so on a cluster a lease lasts at least that long. */
export function leaseOn(bus: Bus, leaseMs: number): number {
  return bus.isClustered ? Math.max(leaseMs, FAILOVER_MS) : leaseMs;
}

/**
 * A server that is cut off from the rest of its cluster keeps its clients, and does nothing for
 * them. So a connection that cannot reach a leader, or whose readers stand still, is given up.
 */
export async function leaveIfStranded(bus: Bus, log?: Logger): Promise<void> {
  let faultySince: number | null = null;
  while (bus.isClustered && !bus.isClosed) {
    await sleep(PROBE_INTERVAL_MS, undefined, { ref: false });
    const askedAt = performance.now();
    const cause = await faultOf(bus);
    faultySince = cause === null ? null : (faultySince ?? askedAt);
    if (faultySince === null || performance.now() - faultySince < FAULT_BORNE_MAX_MS) continue;
    if (!bus.isClosed) log?.warn({ cause }, "moving to another server");
    await bus.close();
  }
}

async function faultOf(bus: Bus): Promise<string | null> {
  try {
    const probes = [...bus.readers.values()].map((probe) => probe());
    const [readings] = await Promise.all([Promise.all(probes), bus.stores.endOf(ITEMS)]);
    return readings.find(({ state }) => state === "stuck")?.detail ?? null;
  } catch (error) {
    return messageOf(error);
  }
}
