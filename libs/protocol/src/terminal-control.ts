import * as z from "zod";
import { Count } from "./fields.ts";
import { HostName, SessionId, TerminalId } from "./ids.ts";
import { encodedSize } from "./limits.ts";
import { TerminalSize } from "./pty.ts";
import {
  AgentMemory,
  PATH_LENGTH_MAX,
  RestoreTarget,
  TerminalSnapshot,
  TerminalState,
} from "./terminal.ts";

const TYPED_TEXT_SIZE_MAX_BYTES = 64 * 1024;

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

/** How long a `settle` may take. */
export const SETTLE_WAIT_MAX_MS = 10_000;

/** How long a viewer's `read` waits for output before it answers that there is none. */
export const VIEWER_WAIT_MS = 2_000;

/** `behind`: the viewer read too slowly. `lost`: the way to the terminal is gone. */
export const AttachEnd = z.enum(["detached", "exited", "sleeping", "behind", "lost"]);
export type AttachEnd = z.infer<typeof AttachEnd>;

/** A terminal on some host. With a session, it must be that session's, and null means its last. */
export const TerminalPlace = z.object({
  host: HostName,
  session: SessionId.nullable(),
  terminal: TerminalId.nullable(),
});
export type TerminalPlace = z.infer<typeof TerminalPlace>;

/** Each has its effect once, however often it is sent. */
export const ViewerAction = z.discriminatedUnion("do", [
  /** `after` counts the characters that the viewer has, which the host may now forget. */
  z.object({ do: z.literal("read"), after: Count }),
  /** `after` counts the inputs before this one. */
  z.object({ do: z.literal("input"), after: Count, data: z.base64() }),
  z.object({ do: z.literal("resize"), size: TerminalSize }),
  z.object({ do: z.literal("detach") }),
]);
export type ViewerAction = z.infer<typeof ViewerAction>;

/** A host may have several runners, and only the one that attached a viewer answers for it. */
export function viewerOperationName(viewer: string): string {
  return `viewer-${viewer}`;
}
