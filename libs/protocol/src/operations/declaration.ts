// What the declaration of an operation holds, and what its readers work out from it.
//
// Some operations need more than a declaration and a handler:
//
// - For work on the caller's machine, such as reading a file, give its `method` an `input`, and
//   write that method in `libs/client`.
// - For what only one host can see, add a request to `host-services.ts`, answer it in the runner,
//   and call `askHost`.
// - For a rule for joined hosts that `joinedHosts` cannot express, set `inCode`, and write the rule
//   in `confinement.ts`.
import * as z from "zod";
import type { Operation } from "../requests.ts";

/** What a caller can ask of a fleet. The client, HTTP, MCP and the guards all work from this. */
export type Declaration = RouterOperation | ClientOperation;

interface Described extends Operation {
  readonly description: string;
  /** `runs` sets a program to work, which can do whatever the user can. */
  readonly effect: "reads" | "changes" | "runs";
  readonly method?: Method;
  /**
   * By OpenAPI operation id. Each calls the method, and the path's parameters make its first
   * argument. For an operation that only a session may call, they name that session instead.
   */
  readonly routes?: Readonly<Record<string, `${"GET" | "POST" | "DELETE"} /api/${string}`>>;
  /** The MCP tool, which calls the method. Its description is written for a model. */
  readonly tool?: { readonly name: string; readonly description: string };
}

/**
 * Sent to the wake-router, and sent again if no answer comes, so a repeat must change nothing. The
 * client fills in the request's `caller`, and its `id`, by which a repeat can be known.
 */
export interface RouterOperation extends Described {
  readonly answeredBy?: undefined;
  readonly request: z.ZodObject;
  /** A `supervisor` is a person, the session that `target` names, or a session above that one. */
  readonly callers: "anyone" | "person" | "session" | "supervisor";
  /** What anybody else is told. */
  readonly refusal?: string;
  readonly joinedHosts: "never" | "if-granted-all-hosts" | JoinedHostRule;
  /** It creates something, so the method takes a `key`, from which the request's `id` follows. */
  readonly keyed?: true;
  /** The field that takes the `next` of the last reply. The method gives the `rows` of all pages. */
  readonly pagedBy?: "from" | "after";
}

/** Carried out by a method of the client, which makes requests of its own. Those are guarded. */
export interface ClientOperation extends Described {
  readonly answeredBy: "client";
  readonly request: z.ZodObject;
  readonly method: Method;
}

/** How a joined host is held to its own share of the fleet. */
export interface JoinedHostRule {
  /** Fields that name a session, which must be one that the host may steer. */
  readonly sessions?: readonly string[];
  /** A field that names a session, which must run on the host itself. */
  readonly ownSession?: string;
  /** A field that names a host, which must be granted. */
  readonly host?: string;
  /** The reply keeps only the rows whose session or host, at this dotted path, it may see. */
  readonly rows?: { readonly session: string } | { readonly host: string };
  /** It also has a rule in code, in the core's `confinement.ts`. */
  readonly inCode?: true;
}

/** A method of the client. It is made from the declaration, unless it has an `input` of its own. */
export interface Method {
  /** Such as `show`, or `hosts.list`. */
  readonly name: string;
  /** The fields that it takes by position. The rest go in a last argument, its options. */
  readonly args?: readonly string[];
  /** What a method that is written by hand takes. */
  readonly input?: z.ZodObject;
  /** What a method that is written by hand gives, if not the reply. */
  readonly output?: z.ZodType;
  /** Options of a method that is written by hand which JSON cannot carry, such as `signal`. */
  readonly extras?: readonly string[];
}

/** Added to the time that the wake-router may spend waiting, so that its answer still arrives. */
export const MARGIN_MS = 5_000;

export const Key = z
  .string()
  .optional()
  .describe("Makes it safe to repeat: calls with one key have their effect once.");

export function isGenerated(
  operation: Declaration,
): operation is RouterOperation & { method: Method } {
  return (
    operation.answeredBy !== "client" && operation.method !== undefined && !operation.method.input
  );
}

/** What the operation's method takes, by position or as options. */
export function inputOf(operation: Declaration): z.ZodObject {
  if (operation.answeredBy === "client") return operation.request;
  const { method, request, keyed, pagedBy, callers } = operation;
  if (method?.input) return method.input;
  const filled = ["caller", "id", pagedBy, callers === "session" && "session"];
  const fields = Object.entries(request.shape).filter(([name]) => !filled.includes(name));
  return z.object({ ...Object.fromEntries(fields), ...(keyed && { key: Key }) });
}

/** What the operation's method gives. */
export function outputOf(operation: Declaration): z.ZodType {
  const { method, reply } = operation;
  const isPaged = "pagedBy" in operation && reply instanceof z.ZodObject;
  return method?.output ?? (isPaged ? reply.shape.rows : reply);
}

/** The options of its method that JSON cannot carry. */
export function extrasOf(operation: Declaration): readonly string[] {
  return isGenerated(operation) ? ["signal"] : (operation.method?.extras ?? []);
}

/** The same schema, but one that refuses unknown fields, also in the objects that it holds. */
export function strictly(schema: z.ZodObject): z.ZodObject {
  const strict = (field: z.ZodType): z.ZodType => {
    const inner = field instanceof z.ZodOptional ? field.unwrap() : field;
    if (!(inner instanceof z.ZodObject)) return field;
    const rebuilt = inner === field ? strictly(inner) : strictly(inner).optional();
    return field.description === undefined ? rebuilt : rebuilt.describe(field.description);
  };
  const fields = Object.entries(schema.shape).map(([name, field]) => [name, strict(field)]);
  return z.strictObject(Object.fromEntries(fields));
}
