import * as z from "zod";
import { Claim } from "../claim.ts";
import { Nothing } from "../fields.ts";
import { TerminalId } from "../ids.ts";
import { Cursor, type Operation, page } from "../requests.ts";
import { TerminalFrame } from "../terminal.ts";

/** How long a `relay-read` waits for news before it answers that there is none. */
export const RELAY_WAIT_MS = 2_000;

const Seq = z.number().int().nonnegative();
const Name = z.string().max(512);
/** Null if the subject or key was not as the writer last saw it. */
const Written = z.object({ seq: Seq.nullable() });

export const RelayedMessage = z.object({
  subject: z.string(),
  seq: Seq,
  at: z.number(),
  value: z.unknown().optional(),
});
export type RelayedMessage = z.infer<typeof RelayedMessage>;

/** A joined host cannot touch JetStream. The wake-router reads and writes its share for it. */
export const relayOperations = {
  /** Takes the host's name for one machine. */
  "relay-enrol": { request: z.object({ machine: Name }), reply: Nothing },
  /**
   * The host's share of the messages after `after`, up to and including `through`. An entry that makes
   * a session its concern comes behind that session's earlier ones. If those fill more than a page,
   * `skip` counts the ones that have been sent.
   */
  "relay-read": {
    request: z.object({ stream: Name, after: Seq, skip: Seq.optional() }),
    reply: z.object({ messages: z.array(RelayedMessage), through: Seq, skip: Seq.optional() }),
  },
  /** The host's share of an archived group's messages. Null if the archive no longer has it. */
  "relay-archive": {
    request: z.object({ key: z.string().regex(/^[a-z0-9-]+\.[a-z0-9-]+$/), from: Cursor }),
    reply: page(RelayedMessage).nullable(),
  },
  "relay-end": {
    request: z.object({ stream: Name }),
    reply: z.object({ streamCreated: z.string(), streamSeq: Seq }),
  },
  /** Zero if the subject holds nothing. For a whole stream, it is the last of the host's share. */
  "relay-last": {
    request: z.object({ stream: Name, subject: Name }),
    reply: z.object({ seq: Seq }),
  },
  "relay-append": { request: z.object({ entry: z.unknown(), after: Seq }), reply: Written },
  "relay-frame": {
    request: z.object({ terminal: TerminalId, frame: TerminalFrame }),
    reply: Nothing,
  },
  "relay-get": {
    request: z.object({ bucket: Name, key: Name }),
    reply: z.object({ value: z.unknown(), revision: Seq }),
  },
  "relay-claim": { request: z.object({ key: Name, value: Claim, revision: Seq }), reply: Written },
} as const satisfies Record<string, Operation>;
export type RelayOperations = typeof relayOperations;
