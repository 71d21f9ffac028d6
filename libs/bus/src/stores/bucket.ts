import {
  firstIssue,
  HOST_KEY_PREFIX,
  HostRecord,
  newerFormatIn,
  Unavailable,
  withUnknownFields,
} from "@bestir/protocol";
import type * as z from "zod";
import { type BucketName, type Revised, type Stores, streamOf } from "./stores.ts";

const WRITE_TRIES_MAX = 8;

/** A key-value bucket whose every read comes from the leader and every write is compare-and-set. */
export class Bucket<T> {
  readonly #stores: Stores;
  readonly #name: BucketName;
  readonly #schema: z.ZodType<T>;

  static async open<T>(
    bus: { stores: Stores },
    name: BucketName,
    schema: z.ZodType<T>,
  ): Promise<Bucket<T>> {
    return new Bucket(bus.stores, name, schema);
  }

  private constructor(stores: Stores, name: BucketName, schema: z.ZodType<T>) {
    this.#stores = stores;
    this.#name = name;
    this.#schema = schema;
  }

  /** Throws for a value that cannot be read, which is not an absent one. */
  async get(key: string): Promise<Revised<T>> {
    const { value, revision } = await this.#stores.get(this.#name, key);
    if (value === null) return { value, revision };
    const parsed = this.#schema.safeParse(value);
    if (parsed.success) return { value: withUnknownFields(parsed.data, value), revision };
    const fault = newerFormatIn(value) ?? `unreadable: ${firstIssue(parsed.error)}`;
    throw new Error(`${key} in the ${this.#name} bucket is ${fault}`);
  }

  /** The new revision, or null if the key has changed since `revision`. */
  replace(key: string, value: T, revision: number): Promise<number | null> {
    return this.#stores.replace(this.#name, key, value, revision);
  }

  /** Removes a key without trace. A delete would leave a marker, and markers pile up too. */
  erase(key: string): Promise<void> {
    return this.#stores.purge(streamOf(this.#name), `$KV.${this.#name}.${key}`);
  }

  keys(): Promise<string[]> {
    return this.#stores.keys(this.#name);
  }
}

/** Stores what `decide` makes of a host's record, and gives that. */
export async function changeHost(
  bus: { stores: Stores },
  host: string,
  decide: (record: HostRecord | null) => HostRecord,
): Promise<HostRecord> {
  const bucket = await Bucket.open(bus, "control", HostRecord);
  const key = HOST_KEY_PREFIX + host;
  for (let tries = 0; tries < WRITE_TRIES_MAX; tries++) {
    const { value, revision } = await bucket.get(key);
    const next = decide(value);
    if (next === value || (await bucket.replace(key, next, revision)) !== null) return next;
  }
  throw new Unavailable(`host ${host} could not be written in ${WRITE_TRIES_MAX} tries`);
}
