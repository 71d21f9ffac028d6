import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf, Refusal } from "@bestir/protocol";
import type { Monitor } from "./monitor.ts";

const CONNECTIONS_MAX = 64;

/** Serves `/healthz` and `/metrics`. Hands back the way to stop. */
export async function serveMonitor(
  monitor: Monitor,
  address: string,
  port: number,
): Promise<() => void> {
  const server = createServer(({ url = "" }, response) => {
    const [path] = url.split("?");
    if (path !== "/healthz" && path !== "/metrics") {
      response.writeHead(404).end("Only /healthz and /metrics are here.\n");
      return;
    }
    (path === "/healthz" ? monitor.healthz() : monitor.metrics()).then(
      ({ status, type, body }) => response.writeHead(status, { "content-type": type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  server.maxConnections = CONNECTIONS_MAX;
  await once(server.listen(port, address), "listening").catch((error: unknown) => {
    throw new Refusal(
      `/healthz and /metrics cannot be served (${messageOf(error)}). Give each process a BESTIR_MONITOR_PORT of its own, or unset it.`,
    );
  });
  server.unref();
  return () => server.close().closeAllConnections();
}
