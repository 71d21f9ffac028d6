import * as z from "zod";
import { HostName, SessionId, TerminalId } from "./ids.ts";
import { encodedSize } from "./limits.ts";
import {
  AgentMemory,
  PATH_LENGTH_MAX,
  RecentLists,
  RestoreTarget,
  TerminalSnapshot,
  TerminalState,
} from "./terminal.ts";

export const TYPED_TEXT_SIZE_MAX_BYTES = 64 * 1024;

/** A terminal, as `term ls` gives it. */
export const TerminalView = z.object({
  host: HostName,
  id: TerminalId,
  /** While it is `unknown`, the snapshot is what was last seen. */
  state: TerminalState.shape.state,
  snapshot: TerminalSnapshot,
  memory: AgentMemory,
  restoreTarget: RestoreTarget,
  /** Null for a plain terminal. */
  session: z.object({ id: SessionId, name: z.string() }).nullable(),
});
export type TerminalView = z.infer<typeof TerminalView>;

const Path = z.string().max(PATH_LENGTH_MAX, "That path is too long. Choose a shorter one.");
const TypedText = z
  .string()
  .refine(
    (text) => encodedSize(text) <= TYPED_TEXT_SIZE_MAX_BYTES,
    `The text is over the limit of ${TYPED_TEXT_SIZE_MAX_BYTES / 1024} KiB. Put it in a file and type the file's name.`,
  );

/** What can be done to a plain terminal. All but `type` have their effect once if repeated. */
export const TerminalAction = z.discriminatedUnion("do", [
  /** Null for either means the host's own default. */
  z.object({ do: z.literal("open"), cwd: Path.nullable(), shell: Path.nullable() }),
  z.object({ do: z.literal("type"), text: TypedText, force: z.boolean() }),
  z.object({ do: z.literal("sleep") }),
  z.object({ do: z.literal("wake"), mostRecent: z.boolean() }),
  z.object({ do: z.literal("close") }),
]);
export type TerminalAction = z.infer<typeof TerminalAction>;

const Order = z.object({
  caller: SessionId.nullish(),
  host: HostName,
  terminal: TerminalId,
  action: TerminalAction,
});
/** Whether a wake typed a line to bring an agent back. */
const Done = z.object({ resuming: z.boolean() });

/** The wake-router's operations on terminals. */
export const terminalDeskOperations = {
  /** In the order of their keys. `next` is the `after` of the next page. */
  terminals: {
    request: z.object({ after: z.string() }),
    reply: z.object({ rows: z.array(TerminalView), next: z.string().nullable() }),
  },
  /** By id, by a unique prefix of one, or by either behind `host.`. Null if there is none. */
  terminal: {
    request: z.object({
      target: z.string().min(1, "The ID is empty. `bestir term ls` lists the terminals."),
    }),
    reply: TerminalView.nullable(),
  },
  "terminal-order": { request: Order, reply: Done },
  recent: { request: z.object({}), reply: RecentLists },
} as const;

/** A runner's operations on its host's terminals. */
export const terminalHostOperations = {
  "terminal-order": { request: Order, reply: Done },
} as const;

/** A producer's operations on its host's terminals. */
export const terminalProducerOperations = {
  /** Replies once an agent that was starting or quitting has been seen to, and that is published. */
  settle: { request: z.object({ terminal: TerminalId }), reply: z.object({}) },
} as const;

/** How long a `settle` may take. */
export const SETTLE_WAIT_MAX_MS = 10_000;

/** Sent to `hostSubject(host, "observing")` by a producer that has started, or connected again. */
export const ObservingNotice = z.object({ host: HostName });
