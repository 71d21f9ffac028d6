import { randomInt } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { isDeepStrictEqual } from "node:util";
import {
  errorCode,
  type GatewayAccess,
  readGatewayAccess,
  registered,
  writeGatewayAccess,
} from "@bestir/machine";
import { FORMAT_VERSION, messageOf, Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { createAdaptorServer } from "@hono/node-server";
import type { Hono } from "hono";
import { createSocketServer } from "./api/terminal-socket.ts";
import { newToken, Token } from "./token.ts";

/** Below the ports that Linux and macOS give to outgoing connections, so none takes ours. */
const PORTS = [20_000, 32_768] as const;
const PORT_TRIES_MAX = 50;
const CONNECTIONS_MAX = 512;
/** How long a request may take to arrive. An answer may take as long as it needs. */
const REQUEST_TIMEOUT_MS = 30_000;

export interface Listener {
  readonly bound: AddressInfo;
  close(): Promise<void>;
}

/** Listens where this home's gateway did last time, with the same token, so open pages go on. */
export async function listen(
  { home, log }: ServiceContext,
  { gatewayAddress: address, gatewayPort, gatewayToken }: Settings,
  appFor: (token: Token) => Hono,
): Promise<Listener> {
  const others = (await registered(home)).filter(({ pid }) => pid !== process.pid);
  if (others.some(({ services }) => services.includes("gateway"))) {
    throw new Refusal(`A gateway already serves ${home.root}. \`bestir dashboard\` opens it.`);
  }

  const earlier = await readGatewayAccess(home);
  const wanted = gatewayPort ?? earlier?.port;
  for (let tries = 0; tries < PORT_TRIES_MAX; tries++) {
    const port = (tries === 0 && wanted) || randomInt(...PORTS);
    // An open page may have sent the token to whatever has taken its port.
    const kept = tries === 0 ? earlier?.token : undefined;
    const secret = gatewayToken ?? kept ?? newToken();
    const access = { ...earlier, v: FORMAT_VERSION, address, port, token: secret } as const;
    const token = new Token(home, access, gatewayToken !== null);
    const listener = await serve(appFor(token), token, access).catch((error: unknown) => {
      if (gatewayPort === null && errorCode(error) === "EADDRINUSE") return null;
      throw new Refusal(
        `The gateway cannot listen (${messageOf(error)}). Change or unset BESTIR_GATEWAY_PORT or BESTIR_GATEWAY_ADDRESS.`,
      );
    });
    if (listener === null) continue;
    try {
      // It is written only if it has changed, so that a restart needs no room on the disk.
      if (!isDeepStrictEqual(access, earlier)) await writeGatewayAccess(home, access);
    } catch (error) {
      await listener.close();
      throw error;
    }
    if (wanted && port !== wanted) log.warn({ taken: wanted }, "moved, with a new token");
    log.info(listener.bound, "listening");
    return listener;
  }
  throw new Refusal("The gateway found no free port. Name one in BESTIR_GATEWAY_PORT.");
}

async function serve(app: Hono, token: Token, { address, port }: GatewayAccess): Promise<Listener> {
  const sockets = createSocketServer();
  const server = createAdaptorServer({
    fetch: app.fetch,
    websocket: { server: sockets },
    serverOptions: { requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS },
  }) as Server;
  server.maxConnections = CONNECTIONS_MAX;
  server.on("connection", (connection) => token.watch(connection));
  await once(server.listen(port, address), "listening");
  return {
    bound: server.address() as AddressInfo,
    async close() {
      const closed = once(server.close(), "close");
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      await closed;
    },
  };
}
