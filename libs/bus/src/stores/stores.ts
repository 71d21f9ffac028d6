import type { TerminalFrame } from "@bestir/protocol";

export interface StreamName {
  readonly name: string;
  readonly subjects: string;
}

export const DISK_BUCKETS = ["claims", "restore", "control"] as const;
export type BucketName = (typeof DISK_BUCKETS)[number] | "terminals";

/** The stream behind a bucket. */
export function streamOf(bucket: BucketName): StreamName {
  return { name: `KV_${bucket}`, subjects: `$KV.${bucket}.>` };
}

export const ITEMS = { name: "ITEMS", subjects: "item.>" } as const;
export const WAKES = { name: "WAKES", subjects: "wake.>" } as const;
export const ARCHIVE = { name: "ARCHIVE", subjects: "archive.>" } as const;
export const TERMINAL_EVENTS = { name: "TERMINAL_EVENTS", subjects: "terminal.>" } as const;
export const CLAIMS: StreamName = streamOf("claims");
export const CONTROL: StreamName = streamOf("control");

export const DISK_STREAMS: readonly StreamName[] = [
  ITEMS,
  WAKES,
  ARCHIVE,
  CLAIMS,
  streamOf("restore"),
  CONTROL,
];

export interface StoredMessage {
  readonly subject: string;
  readonly seq: number;
  /** When the server stored it, in milliseconds on the server's clock. */
  readonly at: number;
  /** Undefined if it is not JSON. */
  readonly value?: unknown;
}

/** A value, or its absence, as of a revision that a write can be made to depend on. */
export interface Revised<T> {
  readonly value: T | null;
  readonly revision: number;
}

/** A place in a stream. It counts for nothing in a stream that has since been made again. */
export interface StreamPlace {
  readonly streamCreated: string;
  readonly streamSeq: number;
}

export interface Reader {
  /** Takes a stream's messages in order. Nothing else is to come for this reader up to `through`. */
  take(messages: readonly StoredMessage[], through: number): void;
  /** Is told of each message before that is decoded. False if it has had that one by another way. */
  wants(place: Pick<StoredMessage, "seq" | "at">): boolean;
}

/**
 * What a service does with the stores, wherever it runs. `DirectStores` speaks to JetStream, and
 * `RelayedStores` has a wake-router do so for a joined host. Every read comes from the leader.
 */
export interface Stores {
  /** Settles once it has begun, and goes on for as long as the connection lasts. */
  read(stream: StreamName, afterSeq: number, reader: Reader): Promise<void>;
  /** The place of the last message that was ever stored. */
  endOf(stream: StreamName): Promise<StreamPlace>;
  /** For a reader at `seq`: the stream's end, and the last message before it that is left to wait for. */
  aheadOf(stream: StreamName, seq: number): Promise<{ end: number; last: number }>;
  /** Zero if the subject holds nothing. */
  lastSeqOn(stream: StreamName, subject: string): Promise<number>;
  /** How many messages the stream holds, at most. */
  sizeOf(stream: StreamName): Promise<number>;
  /** The messages that an archived group had in the two logs. Null if the archive lacks it. */
  archived(key: string): Promise<readonly StoredMessage[] | null>;
  /** Stores a value if the subject's last message is at `after`. Gives its place, or else null. */
  append(subject: string, value: unknown, after: number): Promise<number | null>;
  publishFrame(host: string, terminal: string, frame: TerminalFrame): Promise<void>;
  /** The value is undefined if it is not JSON. */
  get(bucket: BucketName, key: string): Promise<Revised<unknown>>;
  /** The new revision, or null if the key has changed since `revision`. */
  replace(
    bucket: BucketName,
    key: string,
    value: unknown,
    revision: number,
  ): Promise<number | null>;
  /** As of one moment, however busy the bucket is. */
  keys(bucket: BucketName): Promise<string[]>;
  /** Removes what these subjects hold, without trace. */
  purge(stream: StreamName, filter: string): Promise<void>;
  /** Takes the host's name for this machine, or refuses because another has it. */
  enrol(host: string, machine: string): Promise<void>;
}
