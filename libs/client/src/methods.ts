// The client's side of the declared operations: its methods, and calling them by name.
import {
  type Declaration,
  declarations,
  extrasOf,
  inputOf,
  isGenerated,
  type RouterOperation,
  type RouterOperations,
  strictly,
} from "@bestir/protocol";
import * as z from "zod";
import type { Connection, FieldsOf, ResultOf } from "./connection.ts";
import { type Abortable, unlessAborted } from "./waiting.ts";

type Fields = Record<string, unknown>;
type AnyMethod = (...args: unknown[]) => Promise<unknown>;

type ReadonlyLists<T> = {
  readonly [K in keyof T]: T[K] extends (infer E)[] | undefined ? T[K] | readonly E[] : T[K];
};

/** The named fields by position, then the others as options. */
type ArgumentsOf<F, Names> = Names extends readonly [infer First extends keyof F, ...infer Rest]
  ? undefined extends F[First]
    ? [F[First]?, ...ArgumentsOf<Omit<F, First>, Rest>]
    : [F[First], ...ArgumentsOf<Omit<F, First>, Rest>]
  : [options?: ReadonlyLists<F> & Abortable];

type MethodName<O, Prefix extends string> = O extends { method: { input: unknown } }
  ? never
  : O extends { method: { name: `${Prefix}${infer Name}` } }
    ? Exclude<Name, `${string}.${string}`>
    : never;

type MethodOf<O extends RouterOperation> = (
  ...args: ArgumentsOf<FieldsOf<O>, O extends { method: { args: infer Names } } ? Names : []>
) => Promise<ResultOf<O>>;

/** The methods that are made from declarations. `Prefix` is like `hosts.`, or empty for the client. */
export type DeclaredMethods<Prefix extends string> = {
  [Name in keyof RouterOperations as MethodName<RouterOperations[Name], Prefix>]: MethodOf<
    RouterOperations[Name]
  >;
};

/** Gives the client, and each of its parts, the methods that `DeclaredMethods` promises. */
export function addDeclaredMethods(client: object, connection: Connection): void {
  for (const [name, operation] of declarations) {
    if (!isGenerated(operation)) continue;
    const { args = [] } = operation.method;
    const [owner, key] = locate(client, operation.method.name);
    owner[key] = (...values) => {
      const { signal, ...options }: Abortable = values[args.length] ?? {};
      const fields = {
        ...options,
        ...Object.fromEntries(args.map((arg, at) => [arg, values[at]])),
      };
      return unlessAborted(signal, () => connection.call(name as keyof RouterOperations, fields));
    };
  }
}

/** Calls an operation's method with named fields, as HTTP and MCP have them. */
export function invoke(
  client: object,
  operation: Declaration,
  fields: Fields,
  signal: AbortSignal,
): Promise<unknown> {
  if (operation.method === undefined) throw new Error(`"${operation.description}" has no method.`);
  const { name, args = [] } = operation.method;
  const options = Object.fromEntries(Object.entries(fields).filter(([key]) => !args.includes(key)));
  if (extrasOf(operation).includes("signal")) options.signal = signal;
  const [owner, key] = locate(client, name);
  return (owner[key] as AnyMethod).call(owner, ...args.map((arg) => fields[arg]), options);
}

/** The options of the methods that are no operations. Each takes them as its first argument. */
const OTHER_OPTIONS = {
  changes: ["signal"],
  events: ["replay", "follow", "signal"],
  "stack.up": ["signal"],
  "stack.down": ["all", "signal"],
};

/** Makes each method warn of the options that it ignores. */
export function warnOfUnknownOptions(client: object): void {
  const watch = (name: string, position: number, known: () => z.ZodObject): void => {
    const [owner, key] = locate(client, name);
    const method = (owner[key] as AnyMethod).bind(owner);
    owner[key] = (...values) => {
      if (values[position] !== undefined) warnOfUnknown(name, values[position], known());
      return method(...values);
    };
  };
  for (const operation of declarations.values()) {
    if (operation.method === undefined) continue;
    const { name, args = [] } = operation.method;
    const fields = Object.entries(inputOf(operation).shape).filter(([key]) => !args.includes(key));
    watch(name, args.length, () =>
      optionsNamed(extrasOf(operation)).extend(Object.fromEntries(fields)),
    );
  }
  for (const [name, keys] of Object.entries(OTHER_OPTIONS))
    watch(name, 0, () => optionsNamed(keys));
}

export function optionsNamed(keys: readonly string[]): z.ZodObject {
  return z.object(Object.fromEntries(keys.map((key) => [key, z.unknown().optional()])));
}

const warned = new Set<string>();

/** Each warning comes once in a process. An error would break programs that work today. */
export function warnOfUnknown(method: string, options: unknown, known: z.ZodObject): void {
  for (const issue of strictly(known).safeParse(options).error?.issues ?? []) {
    for (const key of issue.code === "unrecognized_keys" ? issue.keys : []) {
      const warning = `Bestir's ${method}() ignores the unknown option "${[...issue.path, key].join(".")}". See docs/reference/sdk.md.`;
      if (!warned.has(warning)) process.emitWarning(warning, { code: "BESTIR_UNKNOWN_OPTION" });
      warned.add(warning);
    }
  }
}

/** The object that holds a method such as `hosts.list`, and the method's name there. */
function locate(client: object, name: string): [Record<string, AnyMethod>, string] {
  const [first = "", second] = name.split(".");
  const owner = second === undefined ? client : Reflect.get(client, first);
  return [owner, second ?? first];
}
