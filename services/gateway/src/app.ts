import { dirname, join } from "node:path";
import { programPath } from "@bestir/machine";
import { Change, HostName, TerminalFrame, TerminalId } from "@bestir/protocol";
import type { HttpBindings } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { routePath } from "hono/route";
import * as z from "zod";
import { eventStream } from "./api/event-stream.ts";
import { addOpenApiRoute, described } from "./api/openapi.ts";
import { addOperationRoutes } from "./api/routes.ts";
import { terminalSocket, ViewerMessage, ViewerSize } from "./api/terminal-socket.ts";
import { Failure, STATUSES } from "./failure.ts";
import { gitHubWebhook } from "./github-webhook.ts";
import { boundedBody, ownOriginOnly, strictHeaders, tokenRequired } from "./guards.ts";
import type { GatewayParts } from "./parts.ts";

/** Room for the largest prompt and arguments, from an encoder that escapes all but ASCII. */
const BODY_SIZE_MAX_BYTES = 2 * 1024 * 1024;

const Frame = TerminalFrame.and(z.object({ host: HostName, terminal: TerminalId, at: z.number() }));
const EVENTS = {
  status: 200,
  type: "text/event-stream",
  description: "Server-sent events. The schema is that of each one's data.",
};
const SOCKET = {
  status: 101,
  type: "application/json",
  description: "A WebSocket of terminal output. The schema is that of what the viewer sends.",
};

/** Every route, below the guards that it must pass. */
export function createApp(parts: GatewayParts): Hono {
  const { client, settings, token, log, meters, monitor } = parts;
  const app = new Hono();
  app.use(strictHeaders, async (c, next) => {
    c.header("Cache-Control", "no-store");
    await next();
    meters.count("http_requests_total", { route: routePath(c), status: String(c.res.status) });
  });

  // The webhook skips the guards: it is signed, and arrives under whatever name a tunnel has.
  app.post("/webhooks/github", boundedBody(BODY_SIZE_MAX_BYTES), gitHubWebhook(parts));

  app.use(ownOriginOnly(settings.gatewayAddress, settings.gatewayOrigins ?? []));
  app.use("/api/*", tokenRequired(token), boundedBody(BODY_SIZE_MAX_BYTES));
  addOperationRoutes(app, parts);
  addOpenApiRoute(app);
  app.post(
    "/api/token/rotate",
    ...described("rotateToken", "Replace the token. The new one is only in gateway.json", {
      reply: z.object({}),
    }),
    async (c) => {
      await token.rotate((c.env as HttpBindings).incoming.socket);
      log.info("rotated the token");
      return c.json({});
    },
  );
  app.get(
    "/api/events",
    ...described("changes", "What changes, as it does", { reply: Change, stream: EVENTS }),
    eventStream(
      parts,
      (signal) => client.changes({ signal }),
      ({ type }) => type,
    ),
  );
  app.get(
    "/api/frames",
    ...described("frames", "What hosts observe in their terminals", {
      reply: Frame,
      stream: EVENTS,
    }),
    eventStream(
      parts,
      (signal) => client.events({ signal }),
      ({ phase }) => phase,
    ),
  );
  app.get(
    "/api/terminals/:host/:id/socket",
    ...described("attach", "Join a terminal", {
      query: ViewerSize,
      reply: ViewerMessage,
      stream: SOCKET,
    }),
    terminalSocket(parts),
  );
  for (const page of ["healthz", "metrics"] as const) {
    app.get(`/${page}`, async (c) => {
      const { status, type, body } = await monitor[page]();
      return c.body(body, status, { "content-type": type });
    });
  }
  app.get("*", serveStatic({ root: join(dirname(programPath("gateway")), "web") }));

  app.notFound(({ req }) => {
    throw new Failure(
      "not-found",
      `There is no such ${req.method} route. See docs/reference/http-api.md.`,
    );
  });
  app.onError((error, c) => {
    const { code, message, body } = Failure.of(error);
    // A caller that has disconnected is not an error.
    if (code === "internal" && !c.req.raw.signal.aborted)
      log.error({ route: routePath(c), cause: message }, "failed");
    return c.json(body, STATUSES[code]);
  });
  return app;
}
