import type { PeerCertificate } from "node:tls";
import { replyPrefix } from "@bestir/protocol";
import {
  type ConnectionOptions,
  credsAuthenticator,
  nkeyAuthenticator,
} from "@nats-io/transport-node";
import type { BusAddress } from "./address.ts";

/** Where to connect, whom to trust there, and whom to be. */
export async function connectOptionsFor(address: BusAddress): Promise<ConnectionOptions> {
  const servers = address.server.split(",");
  return {
    servers,
    // A server's word on its peers may name addresses that only the peers can reach.
    ignoreClusterUpdates: true,
    ...credentialOptions(address),
    ...(address.tls && { tls: await tlsOptions(address, servers) }),
    ...(address.joined && { inboxPrefix: replyPrefix(address.joined.host) }),
  };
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
