// Makes the JSON routes, and their part of the OpenAPI document, from the declared operations.
import { Client, invoke } from "@bestir/client";
import { type Declaration, declarations, inputOf, outputOf } from "@bestir/protocol";
import type { Context, Hono } from "hono";
import * as z from "zod";
import { Failure, parse, parseJson } from "../failure.ts";
import type { GatewayParts } from "../parts.ts";
import { ADJUSTMENTS, COMMON_FIELDS } from "./adjustments.ts";
import { described } from "./openapi.ts";

interface Route {
  /** Its OpenAPI operation id. */
  readonly id: string;
  readonly method: string;
  readonly path: string;
  readonly operation: Declaration;
}

export function addOperationRoutes(app: Hono, parts: GatewayParts): void {
  for (const operation of declarations.values()) {
    for (const [id, line] of Object.entries(operation.routes ?? {})) {
      const [method = "", path = ""] = line.split(" ");
      const route = { id, method, path, operation };
      const input = inputFor(route);
      const output = outputOf(operation);
      const description = described(id, operation.description, {
        body: method === "POST" ? input : undefined,
        query: method === "POST" ? undefined : input,
        // A null becomes a 404.
        reply: output instanceof z.ZodNullable ? (output.unwrap() as z.ZodType) : output,
      });
      app.on(method, path, ...description, async (c) => {
        const given = method === "POST" ? await bodyOf(c) : c.req.query();
        const reply = await answer(parts, route, parse(input, given), c);
        if (reply !== null) return c.json(reply ?? {});
        throw new Failure(
          "not-found",
          `There is no such thing. ${path.split("/:")[0]} lists them.`,
        );
      });
    }
  }
}

/** The method's argument that the path's parameters stand for, if there is one. */
function argumentInPath({ path, operation }: Route): string | undefined {
  return path.includes(":") && !isForSessions(operation) ? operation.method?.args?.[0] : undefined;
}

function isForSessions(operation: Declaration): boolean {
  return "callers" in operation && operation.callers === "session";
}

/** What the body of a POST takes, or else the query. */
function inputFor(route: Route): z.ZodObject {
  const { id, method, operation } = route;
  // A GET must change nothing, so it can pass nothing to an operation that might.
  if (method === "GET" && operation.effect !== "reads") return z.strictObject({});
  const fields = Object.entries(inputOf(operation).shape)
    .filter(([name]) => name !== argumentInPath(route))
    .map(([name, field]) => [
      name,
      COMMON_FIELDS[name] ?? (method === "POST" ? field : fromText(field)),
    ]);
  return z.strictObject({ ...Object.fromEntries(fields), ...ADJUSTMENTS[id]?.fields });
}

/** The same field as a query has it, where all is text, and a list has commas. */
function fromText(field: z.ZodType): z.ZodType {
  let inner: unknown = field;
  while (
    inner instanceof z.ZodOptional ||
    inner instanceof z.ZodNullable ||
    inner instanceof z.ZodDefault
  )
    inner = inner.unwrap();
  const Text =
    inner instanceof z.ZodNumber
      ? z.coerce.number()
      : inner instanceof z.ZodBoolean
        ? z.stringbool()
        : inner instanceof z.ZodArray
          ? z.string().transform((text) => text.split(",").filter(Boolean))
          : z.string();
  const text = field.description === undefined ? Text : Text.describe(field.description);
  return field.safeParse(undefined).success ? text.optional() : text;
}

/** Whatever type it claims, since `curl -d` claims a form. No body is as good as `{}`. */
async function bodyOf({ req }: Context): Promise<unknown> {
  return parseJson((await req.text()).trim() || "{}", "body");
}

async function answer(
  parts: GatewayParts,
  route: Route,
  given: Record<string, unknown>,
  { req }: Context,
): Promise<unknown> {
  const { client, env } = parts;
  const { id, path, operation } = route;
  // A terminal's host and id together make `HOST.ID`.
  const named = [...path.matchAll(/:(\w+)/g)].map(([, name = ""]) => req.param(name)).join(".");
  const fields = { ...given, ...(await ADJUSTMENTS[id]?.prepare?.(parts, given, named)) };
  const argument = argumentInPath(route);
  if (argument !== undefined) fields[argument] = named;
  if (!isForSessions(operation)) return invoke(client, operation, fields, req.raw.signal);

  const BESTIR_SESSION = (await client.show(named)).id;
  const session = new Client({ env: { ...env, BESTIR_SESSION }, passesEnvironment: false });
  return invoke(session, operation, fields, req.raw.signal).finally(() => session.close());
}
