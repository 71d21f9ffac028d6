import { firstIssue, messageOf } from "@bestir/protocol";
import type { Context, Handler } from "hono";
import type { z } from "zod";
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
    parts: GatewayParts,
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
  return async (c) => {
    const given = method === "POST" ? await bodyOf(c) : c.req.query();
    const reply = await handle(parts, c.req.param(), input ? parse(input.strict(), given) : {});
    return c.json(reply as object);
  };
}

export function parse<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new Failure("invalid", firstIssue(parsed.error));
}

/** Whatever type it claims, since `curl -d` claims a form. No body is as good as `{}`. */
async function bodyOf({ req }: Context): Promise<unknown> {
  const text = await req.text();
  try {
    return text.trim() === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new Failure("invalid", `The body is not JSON (${messageOf(error)}).`);
  }
}
