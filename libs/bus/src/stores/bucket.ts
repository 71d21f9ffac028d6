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

/** A schedule's tick writes twice, so a change seldom loses more races than this. */
const WRITE_TRIES_MAX = 8;

/** A key-value bucket whose every read comes from the leader and every write is compare-and-set. */
export class Bucket<T> {
  readonly #stores: Stores;
  readonly #name: BucketName;
  readonly #schema: z.ZodType<T>;

  constructor(bus: { stores: Stores }, name: BucketName, schema: z.ZodType<T>) {
    this.#stores = bus.stores;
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

  /**
   * Stores what `decide` makes of a value, by compare-and-set, and gives that. Nothing is written if
   * it gives null or the same value. `what` is the key's name in an error.
   */
  async update<Next extends T | null>(
    key: string,
    decide: (stored: T | null) => Next | Promise<Next>,
    what: string = key,
  ): Promise<Next> {
    for (let tries = 0; tries < WRITE_TRIES_MAX; tries++) {
      const { value, revision } = await this.get(key);
      const next = await decide(value);
      if (next === null || next === value) return next;
      if ((await this.replace(key, next, revision)) !== null) return next;
    }
    throw new Unavailable(`${what} could not be written in ${WRITE_TRIES_MAX} tries`);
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
export function changeHost(
  bus: { stores: Stores },
  host: string,
  decide: (record: HostRecord | null) => HostRecord,
): Promise<HostRecord> {
  return new Bucket(bus, "control", HostRecord).update(
    HOST_KEY_PREFIX + host,
    decide,
    `host ${host}`,
  );
}
