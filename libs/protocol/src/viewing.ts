import * as z from "zod";
import { EntryId, HostName, SessionId, TerminalId } from "./ids.ts";
import type { Operation } from "./operation.ts";
import { TerminalSize } from "./pty.ts";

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

const Count = z.number().int().nonnegative();

/** Each has its effect once, however often it is sent. */
const ViewerAction = z.discriminatedUnion("do", [
  /** `after` counts the characters that the viewer has, which the host may now forget. */
  z.object({ do: z.literal("read"), after: Count }),
  /** `after` counts the inputs before this one. */
  z.object({ do: z.literal("input"), after: Count, data: z.base64() }),
  z.object({ do: z.literal("resize"), size: TerminalSize }),
  z.object({ do: z.literal("detach") }),
]);
export type ViewerAction = z.infer<typeof ViewerAction>;

/** The wake-router passes these on to the terminal's host. Nothing of them is stored. */
export const viewingOperations = {
  /** Null if there is no such screen. */
  screen: {
    request: TerminalPlace,
    reply: z.object({ text: z.string(), live: z.boolean() }).nullable(),
  },
  attach: {
    request: TerminalPlace.extend({
      caller: SessionId.nullish(),
      viewer: EntryId,
      size: TerminalSize.nullable(),
    }),
    reply: z.object({}),
  },
  /** Only a `read` gets output, and it gets `end` with the last of that. */
  viewer: {
    request: TerminalPlace.extend({ viewer: EntryId, action: ViewerAction }),
    reply: z.object({ output: z.string(), end: AttachEnd.nullable() }),
  },
} as const satisfies Record<string, Operation>;
export type ViewingOperations = typeof viewingOperations;

/** A host may have several runners, and only the one that attached a viewer answers for it. */
export function viewerOperationName(viewer: string): string {
  return `viewer-${viewer}`;
}
