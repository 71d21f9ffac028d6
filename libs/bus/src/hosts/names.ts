import { type Home, machineIdOf, type PtyClient } from "@bestir/machine";
import { hostSubject, type ReplyOf, runnerOperations } from "@bestir/protocol";
import type { Bus } from "../connection/bus.ts";
import { nameSubject } from "./keys.ts";

const PRESENCE_TIMEOUT_MS = 2_000;
const { presence } = runnerOperations;

/**
 * For whoever is about to speak for this host. Refuses if another machine has the name. Gives the
 * fault if a token has the name too, or a copy of this home is at work, which may pass, and else null.
 */
export async function takeHostName(
  bus: Bus,
  home: Home,
  pty: PtyClient | null,
): Promise<string | null> {
  const host = await home.hostName();
  if (!(await holdName(bus, host))) {
    return `A join token was made for host ${host}, which is this machine's name. Run \`bestir bus init\` again without it and reload the servers, or rename this machine with \`bestir up --name\`.`;
  }
  await bus.stores.enrol(host, await machineIdOf(home));
  // A copy has the same machine id, but its runner is a stranger to this pty-host.
  const other = bus.address.embedded ? null : await presenceOf(bus, host);
  if (other === null) return null;
  if ((await pty?.call("connected", { client: other.client }))?.connected) return null;
  return `Another machine is at work as host ${host}, with a copy of this home. Give one of them a new BESTIR_HOME, and join it under a name of its own.`;
}

/** False if the server keeps the name for a token. If a reload does so later, the connection ends. */
async function holdName(bus: Bus, host: string): Promise<boolean> {
  if (bus.address.embedded || !bus.isDirect) return true;
  const subscription = bus.nats.subscribe(nameSubject(host), { callback: () => {} });
  await bus.nats.flush();
  if (subscription.isClosed()) return false;
  void subscription.closed.then(() => bus.close());
  return true;
}

/** What the host's runner says of itself. Null means silent. */
export function presenceOf(bus: Bus, host: string): Promise<ReplyOf<typeof presence> | null> {
  return bus
    .request(hostSubject(host, "presence"), presence, {}, PRESENCE_TIMEOUT_MS)
    .catch(() => null);
}
