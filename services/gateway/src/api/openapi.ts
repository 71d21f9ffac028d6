import { VERSION } from "@bestir/machine";
import * as protocol from "@bestir/protocol";
import * as z from "zod";
import { ErrorBody } from "../failure.ts";
import type { Route } from "./route.ts";
import { ViewerMessage, ViewerSize } from "./terminal-socket.ts";

type Json = z.core.JSONSchema.JSONSchema;
const PARAMETER = /:(\w+)/g;

const Frame = protocol.TerminalFrame.and(
  z.object({ host: protocol.HostName, terminal: protocol.TerminalId, at: z.number() }),
);
const STREAMS = [
  ["changes", "/api/events", "What changes, as it does", protocol.Change],
  ["frames", "/api/frames", "What hosts observe in their terminals", Frame],
] as const;

/** The OpenAPI 3.1 document of these routes, made from the schemas that they run on. */
export function openApiOf(routes: readonly Route[]): object {
  const schemas = new Schemas();
  const content = (schema: z.ZodType, type = "application/json"): object => ({
    [type]: { schema: schemas.of(schema) },
  });
  const paths: Record<string, Record<string, object>> = {};

  function add(
    { name, method, path, summary, input }: Omit<Route, "reply" | "handle">,
    responses: object,
  ): void {
    const fields = input && schemas.of(input.strict());
    const required = fields?.required ?? [];
    const inPath = [...path.matchAll(PARAMETER)].map(([, key]) => {
      return { name: key, in: "path", required: true, schema: { type: "string" } };
    });
    const inQuery = Object.entries((method !== "POST" && fields?.properties) || {}).map(
      ([key, schema]) => ({ name: key, in: "query", required: required.includes(key), schema }),
    );
    const body = {
      required: required.length > 0,
      content: { "application/json": { schema: fields } },
    };
    const template = path.replace(PARAMETER, "{$1}");
    paths[template] = {
      ...paths[template],
      [method.toLowerCase()]: {
        operationId: name,
        summary,
        parameters: [...inPath, ...inQuery],
        ...(method === "POST" && fields && { requestBody: body }),
        responses: {
          ...responses,
          default: { description: "An error", content: content(ErrorBody) },
        },
      },
    };
  }

  for (const route of routes) {
    add(route, { 200: { description: "Success", content: content(route.reply) } });
  }
  for (const [name, path, summary, schema] of STREAMS) {
    const description = "Server-sent events. The schema is that of each one's data.";
    add(
      { name, method: "GET", path, summary },
      { 200: { description, content: content(schema, "text/event-stream") } },
    );
  }
  add(
    {
      name: "attach",
      method: "GET",
      path: "/api/terminals/:host/:id/socket",
      summary: "Join a terminal",
      input: ViewerSize,
    },
    {
      101: {
        description: "A WebSocket of terminal output. The schema is that of what the viewer sends.",
        content: content(ViewerMessage),
      },
    },
  );

  return {
    openapi: "3.1.0",
    info: { title: "Bestir", version: VERSION },
    servers: [{ url: "/" }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: schemas.named,
    },
  };
}

/** Turns schemas into JSON. What the protocol exports by name is given once, and referred to. */
class Schemas {
  readonly named: Record<string, unknown> = {};
  readonly #names = z.registry<{ id?: string; description?: string }>();

  constructor() {
    for (const [id, value] of Object.entries({ ...protocol, Error: ErrorBody })) {
      const isWorthAName = value instanceof z.ZodObject || value instanceof z.ZodUnion;
      if (isWorthAName && !this.#names.has(value)) this.#names.add(value, { id });
    }
  }

  of(schema: z.ZodType): Json {
    const whole = z.toJSONSchema(z.object({ schema }), {
      io: "input",
      metadata: this.#names,
      override({ zodSchema, jsonSchema }) {
        const description = z.globalRegistry.get(zodSchema)?.description;
        if (description !== undefined) jsonSchema.description = description;
      },
    });
    const text = JSON.stringify(whole).replaceAll('"#/$defs/', '"#/components/schemas/');
    const { $defs, properties } = JSON.parse(text) as Json;
    Object.assign(this.named, $defs);
    return properties?.schema as Json;
  }
}
