import * as protocol from "@bestir/protocol";
import * as z from "zod";

/** pty-host's socket, which is no part of the wire format and may change with any release. */
const PRIVATE = /^([pP]ty.*|Command|Ending|Fence|ProcessExit|ShellStatus|TerminalInfo)$/;
const TABLE_SUFFIX = "Operations";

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
  const tables = exported
    .filter(([name]) => name.endsWith(TABLE_SUFFIX))
    .map(([name, table]) => ({
      name: name.slice(0, -TABLE_SUFFIX.length),
      operations: Object.entries(table as Record<string, protocol.Operation>),
    }));
  // Some tables exist only to be spread into a larger one.
  const wholeTables = tables.filter(
    (part) =>
      !tables.some(
        (whole) =>
          whole.operations.length > part.operations.length &&
          part.operations.every(([, one]) => whole.operations.some(([, other]) => one === other)),
      ),
  );
  return [
    ...values,
    ...wholeTables.flatMap(({ name: table, operations }) =>
      operations.flatMap(([name, { request, reply }]): [string, z.ZodType][] => [
        [`${table}.${name}.request`, request],
        [`${table}.${name}.reply`, reply],
      ]),
    ),
  ];
}
