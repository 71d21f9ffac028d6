import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { PeerCertificate } from "node:tls";
import { messageOf, Refusal, replyPrefix, Unavailable } from "@bestir/protocol";
import {
  AuthorizationError,
  type ConnectionOptions,
  credsAuthenticator,
  type NatsConnection,
  NatsConnectionImpl,
  nkeyAuthenticator,
  setTransportFactory,
} from "@nats-io/transport-node";
// The package exports no transport to extend. Its version is pinned, so this path holds.
import { NodeTransport, nodeResolveHost } from "@nats-io/transport-node/lib/node_transport.js";
import type { BusAddress } from "./address.ts";

const CONNECT_TIMEOUT_MS = 3_000;
const REFUSALS_BELIEVED = 3;
const REDIAL_DELAY_MS = 50;
/** With the two pings that may go unanswered, how soon a frozen server is given up. */
const SERVER_PING_INTERVAL_MS = 10_000;

export function dial(address: BusAddress, name: string): Promise<NatsConnection> {
  return connectPatiently(address, name).catch((error: unknown) => {
    // Whatever refuses the embedded credential is some other server on a port that was ours.
    if (error instanceof AuthorizationError && !address.embedded) {
      const remedy = address.joined
        ? `Host ${address.joined.host} was removed, or the server has yet to be reloaded. \`bestir host add\` at the centre makes a new token.`
        : "Put the right one in BESTIR_NATS_URL, as nats://TOKEN@host:port, or set BESTIR_NATS_TOKEN or BESTIR_NATS_CREDS.";
      throw new Refusal(`${address.server} refused the credential. ${remedy}`);
    }
    throw new Unavailable(`no bus answers at ${address.server} (${messageOf(error)})`);
  });
}

/** A server that reloads its users refuses whoever is in mid-handshake, so one refusal is not believed. */
async function connectPatiently(address: BusAddress, name: string): Promise<NatsConnection> {
  const servers = address.server.split(",");
  for (let tries = 1; ; tries++) {
    try {
      const tls = address.tls && { tls: await tlsOptions(address, servers) };
      // As the client's `connect`, but an attempt that is given up leaves nothing behind.
      setTransportFactory({ factory: () => new ClosingTransport(), dnsResolveFn: nodeResolveHost });
      return await NatsConnectionImpl.connect({
        servers,
        // A server's word on its peers may name addresses that only the peers can reach.
        ignoreClusterUpdates: true,
        ...credentialOptions(address),
        ...tls,
        ...(address.joined && { inboxPrefix: replyPrefix(address.joined.host) }),
        name,
        reconnect: false,
        // Or the client takes a stack trace for every request.
        noAsyncTraces: true,
        timeout: CONNECT_TIMEOUT_MS,
        pingInterval: SERVER_PING_INTERVAL_MS,
      });
    } catch (error) {
      if (!(error instanceof AuthorizationError) || tries === REFUSALS_BELIEVED) throw error;
      await sleep(REDIAL_DELAY_MS);
    }
  }
}

function credentialOptions({ credentials }: BusAddress): ConnectionOptions {
  if (credentials === null) return {};
  if ("seed" in credentials) {
    return { authenticator: nkeyAuthenticator(Buffer.from(credentials.seed)) };
  }
  if ("creds" in credentials) {
    return { authenticator: credsAuthenticator(Buffer.from(credentials.creds)) };
  }
  return credentials;
}

async function tlsOptions(
  { certificates = {} }: BusAddress,
  servers: readonly string[],
): Promise<object> {
  // Only now, since most connections have no use for it, and it is slow to load.
  const { checkServerIdentity } = await import("node:tls");
  const { pinned, ...files } = certificates;
  const names = servers.map((server) => server.replace(/:\d+$/, "").replace(/^\[|\]$/g, ""));
  return {
    ...files,
    // Left to itself, the client checks a server that it reached by IP address against "localhost".
    checkServerIdentity(_: string, certificate: PeerCertificate): Error | undefined {
      const faults = pinned ? [] : names.map((name) => checkServerIdentity(name, certificate));
      return faults.includes(undefined) ? undefined : faults[0];
    },
  };
}

/**
 * The client's own transport leaves the socket open when a dial times out. With a server behind a
 * partition, a command would then not exit for minutes, and a service would pile up sockets.
 */
class ClosingTransport extends NodeTransport {
  #dialled: Socket | undefined;

  override async dial({ hostname, port }: { hostname: string; port: number }): Promise<Socket> {
    const socket = createConnection({ host: hostname, port, noDelay: true });
    this.#dialled = socket;
    await once(socket, "connect");
    return socket;
  }

  /** The client's own answer loads `node:tls`. A socket that is not the dialled one wraps it. */
  override isEncrypted(): boolean {
    return this.socket !== this.#dialled;
  }

  override close(error?: Error): Promise<void> {
    if (!this.connected) this.#dialled?.destroy();
    return super.close(error);
  }
}
