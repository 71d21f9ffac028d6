import { Bus, busAddress, ensureStores, takeHostName } from "@bestir/bus";
import { type Home, PtyClient } from "@bestir/machine";
import { messageOf, Refusal, Unavailable } from "@bestir/protocol";
import pWaitFor from "p-wait-for";

/** A cluster that has just started, or has lost a server, is without a leader for some seconds. */
const ELECTION_WAIT_MAX_MS = 30_000;
const ELECTION_POLL_MS = 250;

/**
 * A connection to a bus that has its stores, and on which this host's name is its own. Null for a
 * joined host that is cut off, whose services are started all the same and keep trying. With
 * `mayBeDown`, that goes for any bus.
 */
export async function reachBus(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
  { mayBeDown = false }: { mayBeDown?: boolean } = {},
): Promise<Bus | null> {
  const address = await busAddress(home, env);
  let bus: Bus | undefined;
  try {
    bus = await Bus.connect(address, "bestir");
    await prepare(bus, home);
    return bus;
  } catch (error) {
    await bus?.close();
    if (!(error instanceof Unavailable)) throw error;
    if (address.joined) {
      progress(`The centre is out of reach: ${error.message}. This host will keep trying.`);
      return null;
    }
    if (mayBeDown) return null;
    const remedy = address.embedded
      ? "Run `bestir down`, then try again."
      : "Start that server, or correct BESTIR_NATS_URL.";
    throw new Refusal(`Cannot start: ${error.message}. ${remedy}`);
  }
}

function prepare(bus: Bus, home: Home): Promise<void> {
  const mayBeElecting = bus.isClustered && !bus.address.joined;
  let cause = "no answer";
  const noQuorum = (): never => {
    throw new Unavailable(`too few of the cluster's servers answer (${cause})`);
  };
  const attempt = async (): Promise<boolean> => {
    try {
      await ensureStores(bus, home);
      if (!bus.address.embedded) await requireOwnName(bus, home);
      return true;
    } catch (error) {
      if (error instanceof Refusal || !mayBeElecting) throw error;
      cause = messageOf(error);
      return bus.isClosed && noQuorum();
    }
  };
  const milliseconds = mayBeElecting ? ELECTION_WAIT_MAX_MS : Infinity;
  const timeout = { milliseconds, fallback: noQuorum };
  return pWaitFor(attempt, { interval: ELECTION_POLL_MS, timeout });
}

async function requireOwnName(bus: Bus, home: Home): Promise<void> {
  const pty = await PtyClient.connect(home).catch(() => null);
  const fault = await takeHostName(bus, home, pty).finally(() => pty?.close());
  if (fault !== null) throw new Refusal(fault);
}
