import { setTimeout as sleep } from "node:timers/promises";
import { COMMIT, PtyClient, VERSION } from "@bestir/machine";
import { messageOf, Refusal, Unavailable } from "@bestir/protocol";
import { type Logger, pause, type Reconciler, type ServiceContext } from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { takeHostName } from "../hosts/identity.ts";
import { ITEMS } from "../stores/stores.ts";
import { ensureStores } from "../upkeep/provision.ts";
import { busAddress } from "./address.ts";
import { Bus } from "./bus.ts";

const RECONNECT_DELAY_MIN_MS = 50;
const RECONNECT_DELAY_MAX_MS = 1_000;
/** Longer than a cluster takes to elect new leaders, and a service to move to another server. */
export const FAILOVER_MS = 25_000;
/** Longer than an election, so that one is sat out. */
const FAULT_BORNE_MAX_MS = 10_000;
const PROBE_INTERVAL_MS = 2_000;

/** What lasts as long as one connection to the bus. */
export interface Connection {
  readonly bus: Bus;
  /** Registers work to undo when the connection ends. It is undone in reverse order. */
  defer(cleanup: () => unknown): void;
  /** Connects to this host's pty-host. The two connections end together. */
  connectToPtyHost(): Promise<PtyClient>;
  /** Makes this work part of the service's vitals. Each stream that it reads is so already. */
  monitor(name: string, work: Pick<Reconciler, "progress">): void;
}

/**
 * Runs a service until it is stopped. `start` sets it up on a fresh connection, and again from
 * nothing after each loss, so that recovery is the same code as start-up. A `Refusal` is a fault
 * that only a person can mend, and ends the service.
 */
export async function stayConnected(
  context: ServiceContext,
  start: (connection: Connection) => Promise<void>,
): Promise<void> {
  const { log, signal } = context;
  let delayMs = RECONNECT_DELAY_MIN_MS;
  let lastCause = "";
  let current: Bus | null = null;
  context.vitals.add("bus", () =>
    current === null || current.isClosed
      ? { state: "unknown", detail: lastCause || "not ready yet" }
      : { state: "advancing", detail: `connected to ${current.address.server}` },
  );
  while (!signal.aborted) {
    try {
      await serveOneConnection(context, start, (bus) => {
        current = bus;
      });
      delayMs = RECONNECT_DELAY_MIN_MS;
      lastCause = "";
      if (!signal.aborted) log.warn("lost its connection");
    } catch (error) {
      if (error instanceof Refusal) throw error;
      // An outage is logged once, not once a second.
      const cause = messageOf(error);
      if (cause !== lastCause && !signal.aborted) log.warn({ cause }, "cannot start yet");
      lastCause = cause;
    }
    await pause(delayMs, signal);
    delayMs = Math.min(delayMs * 2, RECONNECT_DELAY_MAX_MS);
  }
}

async function serveOneConnection(
  { name, home, host, env, log, signal, vitals, meters }: ServiceContext,
  start: (connection: Connection) => Promise<void>,
  onReady: (bus: Bus) => void,
): Promise<void> {
  const bus = await Bus.connect(await busAddress(home, env), `bestir-${name}`);
  bus.meters = meters;
  meters.count("bus_connections_total", {});
  const close = (): void => void bus.close();
  const cleanups: (() => unknown)[] = [];
  signal.addEventListener("abort", close);
  try {
    if (signal.aborted) return;
    const stuckAfterMs = readSetting(env, "stuckAfterMs");
    void leaveIfStranded(bus, log);
    await ensureStores(bus, home);
    await start({
      bus,
      defer: (cleanup) => cleanups.push(cleanup),
      async connectToPtyHost() {
        const pty = await PtyClient.connect(home);
        void pty.closed.then(close);
        void bus.closed.then(() => pty.close());
        const fault = await takeHostName(bus, home, pty);
        if (fault !== null) throw new Unavailable(fault);
        cleanups.push(
          vitals.add("pty-host", async () => {
            await pty.call("connected", { client: pty.id });
            return { state: "advancing", detail: "it answers" };
          }),
        );
        return pty;
      },
      monitor: (what, work) => cleanups.push(vitals.add(what, () => work.progress(stuckAfterMs))),
    });
    for (const [stream, probe] of bus.readers) cleanups.push(vitals.add(stream, probe));
    onReady(bus);
    bus.announce(name, host, async (withProgress) => {
      const progress = withProgress ? await vitals.read() : undefined;
      return { host, version: VERSION, commit: COMMIT, progress };
    });
    log.info("ready");
    await bus.closed;
  } finally {
    signal.removeEventListener("abort", close);
    await bus.close();
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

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
    const cause = await whyStranded(bus);
    faultySince = cause === null ? null : (faultySince ?? askedAt);
    if (faultySince === null || performance.now() - faultySince < FAULT_BORNE_MAX_MS) continue;
    if (!bus.isClosed) log?.warn({ cause }, "moving to another server");
    await bus.close();
  }
}

async function whyStranded(bus: Bus): Promise<string | null> {
  try {
    const probes = [...bus.readers.values()].map((probe) => probe());
    const [readings] = await Promise.all([Promise.all(probes), bus.stores.endOf(ITEMS)]);
    return readings.find(({ state }) => state === "stuck")?.detail ?? null;
  } catch (error) {
    return messageOf(error);
  }
}
