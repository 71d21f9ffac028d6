import { COMMIT, PtyClient, VERSION } from "@bestir/machine";
import { messageOf, Refusal, Unavailable } from "@bestir/protocol";
import { pause, type Reconciler, type ServiceContext } from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { takeHostName } from "../hosts/names.ts";
import { ensureStores } from "../upkeep/provision.ts";
import { busAddress } from "./address.ts";
import { Bus } from "./bus.ts";
import { leaveIfStranded } from "./failover.ts";

const RECONNECT_DELAY_MIN_MS = 50;
const RECONNECT_DELAY_MAX_MS = 1_000;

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
