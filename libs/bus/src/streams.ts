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
export const TERMINAL_EVENTS = { name: "TERMINAL_EVENTS", subjects: "terminal.>" } as const;
export const CLAIMS: StreamName = streamOf("claims");
export const CONTROL: StreamName = streamOf("control");

export const DISK_STREAMS: readonly StreamName[] = [
  ITEMS,
  WAKES,
  CLAIMS,
  streamOf("restore"),
  CONTROL,
];
