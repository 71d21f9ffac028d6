import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, HostName } from "./ids.ts";

/** Names one credential of a joined host. It is no secret. */
export const KeyId = EntryId;

/** What `host add` prints and `join` keeps: all that a machine needs to be one host of a fleet. */
export const Invitation = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  host: HostName,
  /** Each is `host:port`. */
  servers: z.array(z.string()).min(1),
  /** In PEM. If it is `pinned`, it is the servers' own, and their names do not matter. */
  certificate: z.string().nullable(),
  pinned: z.boolean(),
  key: KeyId,
  /** The secret: an NKey seed. */
  seed: z.string(),
});
export type Invitation = z.infer<typeof Invitation>;
