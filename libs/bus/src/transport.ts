import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import {
  type ConnectionOptions,
  type NatsConnection,
  NatsConnectionImpl,
  setTransportFactory,
} from "@nats-io/transport-node";
// The package exports no transport to extend. Its version is pinned, so this path holds.
import { NodeTransport, nodeResolveHost } from "@nats-io/transport-node/lib/node_transport.js";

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

/** As the client's `connect`, but an attempt that is given up leaves nothing behind. */
export function connect(options: ConnectionOptions): Promise<NatsConnection> {
  setTransportFactory({ factory: () => new ClosingTransport(), dnsResolveFn: nodeResolveHost });
  return NatsConnectionImpl.connect(options);
}
