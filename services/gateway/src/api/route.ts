import { oneLine } from "@bestir/core";
import { firstIssue, LABEL_LENGTH_MAX, messageOf } from "@bestir/protocol";
import type { Context, Handler } from "hono";
import * as z from "zod";
import { Failure } from "../failure.ts";
import type { GatewayParts } from "../parts.ts";

type ParamsOf<Path extends string> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamsOf<Tail>
    : Rest
  : never;

/** One JSON route. Its schemas check requests, type its handler and make the OpenAPI document. */
export interface Route<
  Path extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Reply extends z.ZodType = z.ZodType,
> {
  /** The `operationId`. */
  readonly name: string;
  readonly method: "GET" | "POST" | "DELETE";
  readonly path: Path;
  readonly summary: string;
  /** The body of a POST, or else the query. */
  readonly input?: Input;
  readonly reply: Reply;
  handle(
    /** `left` is aborted when the caller has gone. */
    parts: GatewayParts & { readonly left: AbortSignal },
    params: Record<ParamsOf<Path>, string>,
    input: z.output<Input>,
  ): Promise<z.input<Reply>>;
}

/** Infers a route's types. */
export function route<Path extends string, Input extends z.ZodObject, Reply extends z.ZodType>(
  declared: Route<Path, Input, Reply>,
): Route {
  return declared as unknown as Route;
}

export function handlerOf({ method, input, handle }: Route, parts: GatewayParts): Handler {
  const schema = (input ?? z.object({})).strict();
  return async (c) => {
    const given = method === "POST" ? await bodyOf(c) : c.req.query();
    const fields = parse(schema, given);
    const reply = await handle({ ...parts, left: c.req.raw.signal }, c.req.param(), fields);
    return c.json(reply as object);
  };
}

export function parse<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new Failure("invalid", firstIssue(parsed.error));
}

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Failure(
      "invalid",
      `The ${what} is not JSON (${oneLine(messageOf(error), LABEL_LENGTH_MAX)}).`,
    );
  }
}

/** Whatever type it claims, since `curl -d` claims a form. No body is as good as `{}`. */
async function bodyOf({ req }: Context): Promise<unknown> {
  return parseJson((await req.text()).trim() || "{}", "body");
}
