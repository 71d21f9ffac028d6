import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";
import type { Status } from "./plugin/notes.ts";

/** What the plugin says of its process. */
export const StatusNote: z.ZodType<Status> = z.object({
  state: z.enum(["thinking", "waiting", "awaiting_user", "running_background"]),
  since: z.number(),
  conversation: AgentInfo.shape.sessionId.nullable(),
  asking: AgentInfo.shape.dialog,
  cwd: z.string(),
});
