import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";

/** What the adapter leaves in a launch's folder, for the bridge. */
export const ORDERS_FILE = "orders.json";
export interface Orders {
  /** The path of the program. */
  readonly codex: string;
  readonly serverArgs: readonly string[];
  readonly interfaceArgs: readonly string[];
  /** Whether the user has set permissions that only the server could be told. */
  readonly permissionsWithheld: boolean;
  readonly cwd: string;
  /** The folders whose trust holds for `cwd` too, nearest first. */
  readonly trustRoots: readonly string[];
  readonly writableFolders: readonly string[];
  /** The first turn, or null to start and wait. */
  readonly text: string | null;
}

/** What the bridge keeps there, from the moment that a conversation is open. */
export const STATUS_FILE = "status.json";
export const Status = z.object({
  state: AgentInfo.shape.state,
  since: z.number(),
  conversation: z.string(),
  asking: z.string().optional(),
});
export type Status = z.infer<typeof Status>;

/** It takes the place of the status for good, once the server has said something that is not understood. */
export const Doubt = z.object({ doubt: z.string() });

/** The reply to a request of the server's, and words to put into the turn that made it. */
export interface ApprovalReply {
  readonly result: object;
  readonly words?: string | undefined;
}
