import { dirname, join } from "node:path";
import { programPath } from "@bestir/machine";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { routePath } from "hono/route";
import { eventStream } from "./api/event-stream.ts";
import { handlerOf } from "./api/route.ts";
import { ROUTES } from "./api/routes.ts";
import { terminalSocket } from "./api/terminal-socket.ts";
import { Failure, STATUSES } from "./failure.ts";
import { gitHubWebhook } from "./github-webhook.ts";
import { boundedBody, ownOriginOnly, strictHeaders, tokenRequired } from "./guards.ts";
import type { GatewayParts } from "./parts.ts";

/** Room for the largest prompt and arguments, from an encoder that escapes all but ASCII. */
const BODY_SIZE_MAX_BYTES = 2 * 1024 * 1024;

/** Every route, below the guards that it must pass. */
export function createApp(parts: GatewayParts): Hono {
  const { client, settings, token, log, meters, monitor } = parts;
  const app = new Hono();
  app.use(strictHeaders, async (c, next) => {
    c.header("Cache-Control", "no-store");
    await next();
    meters.count("http_requests_total", { route: routePath(c), status: String(c.res.status) });
  });

  // Its signature is its guard, and it arrives by whatever name a tunnel has.
  app.post("/webhooks/github", boundedBody(BODY_SIZE_MAX_BYTES), gitHubWebhook(parts));

  app.use(ownOriginOnly(settings.gatewayAddress, settings.gatewayOrigins ?? []));
  app.use("/api/*", tokenRequired(token), boundedBody(BODY_SIZE_MAX_BYTES));
  for (const route of ROUTES) app.on(route.method, route.path, handlerOf(route, parts));
  app.get(
    "/api/events",
    eventStream(
      parts,
      (signal) => client.changes({ signal }),
      ({ type }) => type,
    ),
  );
  app.get(
    "/api/frames",
    eventStream(
      parts,
      (signal) => client.events({ signal }),
      ({ phase }) => phase,
    ),
  );
  app.get("/api/terminals/:host/:id/socket", terminalSocket(parts));
  for (const page of ["healthz", "metrics"] as const) {
    app.get(`/${page}`, async (c) => {
      const { status, type, body } = await monitor[page]();
      return c.body(body, status, { "content-type": type });
    });
  }
  app.get("*", serveStatic({ root: join(dirname(programPath("gateway")), "web") }));

  app.notFound(({ req }) => {
    throw new Failure("not-found", `There is no such ${req.method} route. See docs/http-api.md.`);
  });
  app.onError((error, c) => {
    const { code, message, body } = Failure.of(error);
    // A caller that has left is no fault.
    if (code === "internal" && !c.req.raw.signal.aborted)
      log.error({ route: routePath(c), cause: message }, "failed");
    return c.json(body, STATUSES[code]);
  });
  return app;
}
