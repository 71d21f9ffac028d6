// The files through which the runner and the bridge tell each other things.
import type { TurnPart } from "@bestir/core";
import * as z from "zod";
import type { AcpKind } from "../dialects.ts";

export const ORDERS_FILE = "orders.json";
export const STATUS_FILE = "status.json";

export interface Orders {
  readonly kind: AcpKind;
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  /** To be loaded, or null to begin one. */
  readonly conversation: string | null;
  /** The first turn. */
  readonly parts: readonly TurnPart[];
}

/** Written only when it changes, so the file's time says since when. */
export const Status = z.object({
  state: z.enum(["thinking", "tool_use", "awaiting_user", "waiting"]),
  conversation: z.string(),
  asking: z.string().optional(),
});
export type Status = z.infer<typeof Status>;
