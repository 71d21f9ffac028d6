import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { ALL_HOSTS, EntryId, HostList, HostName, Labels } from "./ids.ts";

export const HOSTS_MAX = 1_000;
/** The labels and grants of all hosts together, as JSON, so that a list of the hosts fits one reply. */
export const HOST_TERMS_SIZE_MAX_BYTES = 700 * 1024;

/** A host's key in the `control` bucket is this, then its name. */
export const HOST_KEY_PREFIX = "host.";

export const NewHostName = z
  .string()
  .refine(
    (name) => HostName.safeParse(name).success && name !== ALL_HOSTS,
    `A host's name is 1 to 63 lower-case letters, digits and dashes, like build-box, and not "${ALL_HOSTS}".`,
  );

/** Names one credential of a joined host. It is no secret. */
export const KeyId = EntryId;

/** One value in the `control` bucket. Every write to it is a compare-and-set. */
export const HostRecord = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** The home that has the name. Null until one has come. */
  machine: z.string().nullable(),
  /** Null for a host that holds the fleet's own credential. */
  key: KeyId.nullable(),
  /** Keys that are refused, whether or not the server still lets them connect. */
  revoked: z.array(KeyId),
  removed: z.boolean(),
  draining: z.boolean(),
  labels: Labels,
  /** The other hosts on which it, and every session on it, may act. */
  allow: HostList,
});
export type HostRecord = z.infer<typeof HostRecord>;

/** A host, as `host ls` gives it. */
export const HostView = z.object({
  name: HostName,
  /** `invited`: it has never connected. `unknown`: it is silent, which is not the same as dead. */
  state: z.enum(["up", "invited", "unknown"]),
  draining: z.boolean(),
  /** False if it holds the fleet's own credential. */
  confined: z.boolean(),
  labels: Labels,
  allow: HostList,
  /** Its sessions that have not ended. */
  sessions: z.number(),
  /** How many may work at once. Null if there is no limit, or the host is silent. */
  capacity: z.number().nullable(),
});
export type HostView = z.infer<typeof HostView>;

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
