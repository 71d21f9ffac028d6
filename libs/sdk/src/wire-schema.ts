import * as protocol from "@bestir/protocol";
import * as z from "zod";

/** pty-host's socket, which is no part of the wire format and may change with any release. */
const PRIVATE = /^([pP]ty.*|Command|Ending|Fence|ProcessExit|ShellStatus|TerminalInfo)$/;
/** The names that were published with another prefix than the rest of their kind, and so keep it. */
const PREFIXES: readonly (readonly [RegExp, string])[] = [
  [/^desk\.changes$/, "change"],
  [/^desk\.github-hint$/, "gitHub"],
  [/^desk\.host-/, "hostDesk"],
  [/^desk\.prune$/, "prune"],
  [/^desk\.schedule-/, "schedule"],
  [/^desk\.stats-/, "stats"],
  [/^desk\.(screen|attach|viewer)$/, "viewing"],
  [/^host\.presence$/, "presence"],
];

/**
 * The wire format as one JSON Schema, which describes what a reader accepts. It is drawn from all
 * that the protocol exports, so that there is no second list to keep.
 */
export function wireSchema(): z.core.JSONSchema.JSONSchema {
  const names = z.registry<{ id: string }>();
  const named = namedSchemas();
  for (const [id, schema] of named) if (!names.has(schema)) names.add(schema, { id });

  const { $schema, $defs, properties } = z.toJSONSchema(z.object(Object.fromEntries(named)), {
    io: "input",
    metadata: names,
    unrepresentable: "any",
  });
  return {
    $schema,
    title: "Bestir's wire format",
    description: "Validate a value against one of $defs, such as TerminalFrame.",
    // A schema that goes by two names is defined under the first, and the second refers to that.
    $defs: { ...(properties as typeof $defs), ...$defs },
  };
}

/** Values by their own names, then operations as `desk.dispatch.request`. */
function namedSchemas(): [string, z.ZodType][] {
  const exported: [string, unknown][] = Object.entries(protocol).filter(
    ([name]) => !PRIVATE.test(name),
  );
  const values = exported.filter(
    (entry): entry is [string, z.ZodType] => entry[1] instanceof z.ZodType,
  );
  const tables: Record<string, Record<string, protocol.Operation>> = {
    desk: protocol.routerOperations,
    host: protocol.runnerOperations,
    producer: protocol.producerOperations,
    relay: protocol.relayOperations,
  };
  const operations = Object.entries(tables).flatMap(([table, declared]) =>
    Object.entries(declared).flatMap(([name, { request, reply }]): [string, z.ZodType][] => {
      const prefix = PREFIXES.find(([pattern]) => pattern.test(`${table}.${name}`))?.[1] ?? table;
      return [
        [`${prefix}.${name}.request`, request],
        [`${prefix}.${name}.reply`, reply],
      ];
    }),
  );
  return [...values, ...operations];
}
