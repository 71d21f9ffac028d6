import { AgentInfo, firstIssue } from "@bestir/protocol";
import * as z from "zod";
import { parseOrNull } from "../transcript.ts";
import type { Database } from "./database.ts";

/** opencode subtracts one of a provider's counts from another, which can leave less than none. */
const Count = z.number().transform((count) => Math.max(Math.round(count), 0));

const Failure = z.object({
  name: z.string(),
  data: z.object({
    message: z.string().optional(),
    statusCode: z.number().optional().catch(undefined),
    isRetryable: z.boolean().optional(),
    responseHeaders: z.record(z.string(), z.string()).optional().catch(undefined),
    metadata: z.record(z.string(), z.string()).optional().catch(undefined),
  }),
});
export type Failure = z.infer<typeof Failure>;

const Info = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user") }),
  z.object({
    role: z.literal("assistant"),
    time: z.object({ created: z.number(), completed: z.number().optional() }),
    finish: z.string().optional(),
    /** It is the summary that compaction writes. */
    summary: z.boolean().optional(),
    error: Failure.optional(),
    modelID: AgentInfo.shape.model.catch(undefined),
    cost: z.number().optional().catch(undefined),
    tokens: z.object({
      input: Count,
      output: Count,
      reasoning: Count,
      cache: z.object({ read: Count, write: Count }),
    }),
  }),
]);

const KnownPart = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("text"),
    text: z.string(),
    /** opencode wrote it, as when it inlines a file. */
    synthetic: z.boolean().optional(),
    /** The model is not shown it. */
    ignored: z.boolean().optional(),
  }),
  z.object({
    type: z.literal("tool"),
    tool: z.string(),
    metadata: z.object({ providerExecuted: z.boolean() }).optional().catch(undefined),
    state: z.object({
      status: z.string(),
      input: z.object({ command: z.string() }).optional().catch(undefined),
    }),
  }),
  z.object({ type: z.literal("reasoning") }),
  z.object({ type: z.literal("compaction"), auto: z.boolean() }),
  z.object({ type: z.literal("retry"), error: Failure }),
]);
const KNOWN_TYPES: readonly string[] = KnownPart.options.map(({ shape }) => shape.type.value);
/** A new kind of part is passed over. A known one in a new form is not. */
const Part = z.union([
  KnownPart,
  z
    .object({ type: z.string().refine((type) => !KNOWN_TYPES.includes(type)) })
    .transform(() => null),
]);

export type Part = z.infer<typeof KnownPart>;
export type Message = z.infer<typeof Info> & { id: string; parts: Part[] };
export type Reply = Extract<Message, { role: "assistant" }>;

/** Changes whenever a row does, and costs no reading of the row's text. */
const STAMP = "time_updated + octet_length(data)";
const Listed = z.array(z.object({ id: z.string(), message: z.string(), stamp: z.number() }));

/** The rows of one conversation in one of opencode's tables. Only those that changed are read again. */
class Rows<T> {
  readonly #table: "message" | "part";
  readonly #schema: z.ZodType<T>;
  #known = new Map<string, { message: string; stamp: number; value: T }>();

  constructor(table: "message" | "part", schema: z.ZodType<T>) {
    this.#table = table;
    this.#schema = schema;
  }

  stamp(database: Database, conversation: string): number {
    const sql = `select total((${STAMP}) % 1000000007) as sum from ${this.#table} where session_id = ?`;
    return Number(database.select(["sum"], sql, conversation)[0]?.sum);
  }

  read(database: Database, conversation: string): Iterable<{ message: string; value: T }> {
    const table = this.#table;
    const [message, order] = table === "part" ? ["message_id", "id"] : ["id", "time_created, id"];
    const list = database.select(
      ["id", "message", "stamp"],
      `select id, ${message} as message, ${STAMP} as stamp from ${table} where session_id = ? order by ${order}`,
      conversation,
    );
    const fetch = (id: string): string =>
      String(database.select(["data"], `select data from ${table} where id = ?`, id)[0]?.data);
    const rows = Listed.parse(list).map(({ id, ...row }) => {
      const known = this.#known.get(id);
      if (known?.stamp === row.stamp) return [id, known] as const;
      const parsed = this.#schema.safeParse(parseOrNull(fetch(id)));
      if (parsed.success) return [id, { ...row, value: parsed.data }] as const;
      // To pass over it could turn a receipt into a second delivery, or an error into a result.
      throw new Error(
        `${table} ${id} is in a form that is not known (${firstIssue(parsed.error)})`,
      );
    });
    this.#known = new Map(rows);
    return this.#known.values();
  }
}

export interface History {
  readonly messages: readonly Message[];
  /** Changes whenever opencode writes anything in the conversation. */
  readonly stamp: number;
}

/** Gives the way to read a conversation's messages, which costs little if they are unchanged. */
export function historyReader(conversation: string): (database: Database) => History {
  const infos = new Rows("message", Info);
  const parts = new Rows("part", Part);
  let last: History = { messages: [], stamp: 0 };
  return (database) => {
    const stamp = infos.stamp(database, conversation) + parts.stamp(database, conversation);
    if (stamp === last.stamp) return last;
    const messages = new Map<string, Message>();
    for (const { message: id, value } of infos.read(database, conversation)) {
      messages.set(id, { ...value, id, parts: [] });
    }
    for (const { message, value } of parts.read(database, conversation)) {
      if (value !== null) messages.get(message)?.parts.push(value);
    }
    last = { messages: [...messages.values()], stamp };
    return last;
  };
}

/** The conversations of its subagents, at any depth. */
export function subagentsOf(database: Database, conversation: string): string[] {
  const rows = database.select(
    ["id"],
    `with recursive below(id) as (
       select id from session where parent_id = ?
       union select session.id from session join below on session.parent_id = below.id
     ) select id from below`,
    conversation,
  );
  return rows.map(({ id }) => String(id));
}

/** When anything was last written in a conversation, or 0. */
export function lastWriteIn(database: Database, conversation: string): number {
  const latest = "select max(time_updated) as at from part where session_id = ?";
  return Number(database.select(["at"], latest, conversation)[0]?.at);
}
