import { VERSION } from "@bestir/machine";
import * as protocol from "@bestir/protocol";
import type { Hono, MiddlewareHandler } from "hono";
import { describeRoute, openAPIRouteHandler, resolver, validator } from "hono-openapi";
import * as z from "zod";
import { ErrorBody, Failure, parse } from "../failure.ts";

interface Shapes {
  readonly body?: z.ZodObject | undefined;
  readonly query?: z.ZodObject | undefined;
  readonly reply: z.ZodType;
  /** For a reply that is not one JSON value. */
  readonly stream?: {
    readonly status: number;
    readonly type: string;
    readonly description: string;
  };
}

/** As a reader accepts it, so that a field which a later version adds makes no reply invalid. */
const content = (schema: z.ZodType, type = "application/json") => ({
  [type]: { schema: resolver(schema, { options: { io: "input" } }) },
});

/** The middleware that puts a route into the OpenAPI document. */
export function described(
  operationId: string,
  summary: string,
  { body, query = z.object({}), reply, stream }: Shapes,
): [MiddlewareHandler, MiddlewareHandler] {
  const { status = 200, type, description = "Success" } = stream ?? {};
  return [
    describeRoute({
      operationId,
      summary,
      ...(body && {
        requestBody: { required: !body.safeParse({}).success, content: content(body) },
      }),
      responses: {
        [status]: { description, content: content(reply, type) },
        default: { description: "An error", content: content(ErrorBody) },
      },
    }),
    // The library's own answer to a bad query is not in the shape of this API's errors.
    validator("query", query, ({ success }, c) => {
      if (success) return;
      parse(query, c.req.query());
      throw new Failure("invalid", "A parameter is repeated. Give it once, with commas in a list.");
    }),
  ];
}

/** Serves the document of every route of `app` that is `described`. */
export function addOpenApiRoute(app: Hono): void {
  // What has an id is given once, and referred to.
  for (const [id, schema] of Object.entries({ ...protocol, Error: ErrorBody })) {
    if (!(schema instanceof z.ZodObject || schema instanceof z.ZodUnion)) continue;
    z.globalRegistry.add(schema, { id, ...z.globalRegistry.get(schema) });
  }
  const handler = openAPIRouteHandler(app, {
    // It would take this route's own `.json` for a static file.
    excludeStaticFile: false,
    defaultValidationErrorResponse: false,
    documentation: {
      info: { title: "Bestir", version: VERSION },
      servers: [{ url: "/" }],
      security: [{ token: [] }],
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    },
  });
  app.get(
    "/api/openapi.json",
    ...described("openApi", "This document", { reply: z.looseObject({}) }),
    handler,
  );
}
