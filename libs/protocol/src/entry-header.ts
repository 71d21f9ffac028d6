import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { HostName, ItemId, SessionId } from "./ids.ts";

/** The fields that every entry has. */
export const header = {
  v: z.literal(FORMAT_VERSION),
  host: HostName,
  session: SessionId,
  /** Entries about the session as a whole, such as attempts, are filed under its first item. */
  item: ItemId,
  /** The writer's clock, in Unix milliseconds. Order comes from the stream, never from this. */
  at: z.number(),
};
