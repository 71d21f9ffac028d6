// A host's key, which the server knows it by, and its name, which only one machine may have.
import { derivedId, type Home, machineIdOf, type PtyClient } from "@bestir/machine";
import {
  hostSubject,
  joinedRequestSubject,
  pingSubject,
  type ReplyOf,
  replyPrefix,
  runnerOperations,
} from "@bestir/protocol";
import { nkeys } from "@nats-io/transport-node";
import type { Bus } from "../connection/bus.ts";

const PRESENCE_TIMEOUT_MS = 2_000;

/** An NKey. The server is given the public half alone. */
export interface KeyPair {
  readonly publicKey: string;
  readonly seed: string;
}

export function newKeyPair(): KeyPair {
  const pair = nkeys.createUser();
  return { publicKey: pair.getPublicKey(), seed: Buffer.from(pair.getSeed()).toString() };
}

export function publicKeyOf(seed: string): string {
  return nkeys.fromSeed(Buffer.from(seed)).getPublicKey();
}

export function keyIdOf(publicKey: string): string {
  return derivedId("key", publicKey);
}

/**
 * A joined host, as an entry in a server's list of users. It has no JetStream subject, because a
 * server sends acknowledgements and deliveries wherever a client says, unchecked. For the same
 * reason it has no `allow_responses`, and answers on a prefix of its own.
 */
export function serverUserFor(host: string, publicKey: string): object {
  const own = [hostSubject(host, ">"), pingSubject("*", host), `${replyPrefix(host)}.>`];
  const requests = joinedRequestSubject(host, keyIdOf(publicKey), "*");
  return {
    nkey: publicKey,
    permissions: { publish: { allow: [requests, ...own] }, subscribe: { allow: own } },
  };
}

/** Nothing is sent here. Whoever may not listen here may not be that host. */
function nameSubject(host: string): string {
  return hostSubject(host, "name");
}

/**
 * The centre, as an entry in a server's list of users. It may do anything but go by the name of one
 * of `hosts`, whose key could then reach its runner without passing the wake-router.
 */
export function centreUserFor(publicKey: string, hosts: readonly string[]): object {
  const permissions = { subscribe: { deny: hosts.map(nameSubject) } };
  return { nkey: publicKey, ...(hosts.length > 0 && { permissions }) };
}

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
