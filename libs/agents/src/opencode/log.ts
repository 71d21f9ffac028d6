import type { Environment } from "@bestir/machine";
import * as z from "zod";
import { type ConversationLog, inputRow, type LoggedRow, toolRow } from "../log.ts";
import { jsonAs } from "../transcript.ts";
import { type Database, inDatabaseOf } from "./database.ts";

/** Each read opens the database anew, and holds this many messages at once. */
const MESSAGES_AT_ONCE = 20;
const RECENT_MESSAGES = 200;

const Info = z.object({
  role: z.string(),
  time: z.object({ created: z.number(), completed: z.number().optional() }),
  error: z
    .object({ name: z.string(), data: z.object({ message: z.string().optional() }) })
    .optional()
    .catch(undefined),
});
const Part = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("text"),
    text: z.string().min(1),
    synthetic: z.literal(false).optional(),
  }),
  z.object({
    type: z.literal("tool"),
    tool: z.string(),
    state: z.object({
      input: z.unknown().optional(),
      output: z.string().optional(),
      error: z.string().optional(),
    }),
  }),
]);

interface Stored {
  readonly info: z.infer<typeof Info> | undefined;
  readonly parts: z.infer<typeof Part>[];
  /** Whether the model has begun on a later reply, so that this can change no more. */
  readonly isPassed: boolean;
}

/** A position is a count of messages. One that opencode may still add to waits until `isFinal`. */
export async function opencodeLog(
  env: Environment,
  conversation: string,
  isFinal: boolean,
): Promise<ConversationLog | null> {
  const sql = "select count(*) as n from message where session_id = ?";
  const count = await inDatabaseOf(env, conversation, (database) =>
    Number(database.select(["n"], sql, conversation)[0]?.n),
  );
  if (count === null) return null;
  return {
    recent: Math.max(count - RECENT_MESSAGES, 0),
    async *read(from) {
      for (let next = from; next < count; ) {
        const messages = await inDatabaseOf(env, conversation, (database) =>
          messagesFrom(database, conversation, next),
        );
        if (!messages?.length) return;
        for (const message of messages) {
          const { info, parts, isPassed } = message;
          const isWhole =
            info?.role === "user" ? parts.length > 0 : info?.time.completed !== undefined;
          if (!isWhole && !isPassed && !isFinal) return;
          yield { rows: rowsIn(message), next: ++next };
        }
      }
    },
  };
}

function messagesFrom(database: Database, conversation: string, from: number): Stored[] {
  const sql = `select id, data, exists (
      select 1 from message as later where later.session_id = message.session_id
      and later.time_created > message.time_created and later.data ->> 'role' = 'assistant'
    ) as passed from message where session_id = ? order by time_created, id limit ${MESSAGES_AT_ONCE} offset ${from}`;
  return database
    .select(["id", "data", "passed"], sql, conversation)
    .map(({ id, data, passed }) => ({
      info: jsonAs(Info, String(data)),
      parts: database
        .select(["data"], "select data from part where message_id = ? order by id", String(id))
        .flatMap((part) => jsonAs(Part, String(part.data)) ?? []),
      isPassed: passed === 1,
    }));
}

function rowsIn({ info, parts }: Stored): LoggedRow[] {
  const at = info?.time.created ?? null;
  const rows = parts.flatMap((part): LoggedRow[] => {
    if (part.type === "text")
      return [
        info?.role === "user" ? inputRow(part.text, at) : { kind: "reply", at, text: part.text },
      ];
    const { input, output, error } = part.state;
    return [toolRow(part.tool, input, at), { kind: "result", at, text: output ?? error ?? "" }];
  });
  const { error } = info ?? {};
  return error === undefined
    ? rows
    : [...rows, { kind: "error", at, text: error.data.message ?? error.name }];
}
