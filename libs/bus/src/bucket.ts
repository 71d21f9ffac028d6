import { Claim, firstIssue, newerFormatIn, withUnknownFields } from "@bestir/protocol";
import { type KV, Kvm } from "@nats-io/kv";
import type * as z from "zod";
import { type Bus, jsonIn } from "./connection.ts";
import { clientOf, isLostRace, managerOf } from "./jetstream.ts";
import { askRelay } from "./relayed.ts";
import { infoFromLeader } from "./stream-access.ts";
import type { BucketName } from "./streams.ts";

/** A value, or its absence, as of a revision that a write can be made to depend on. */
export interface Revised<T> {
  readonly value: T | null;
  readonly revision: number;
}

/** A key-value bucket whose every read comes from the leader and every write is compare-and-set. */
export class Bucket<T> {
  readonly #bus: Bus;
  readonly #name: BucketName;
  readonly #kv: KV;
  readonly #schema: z.ZodType<T>;

  static async open<T>(bus: Bus, name: BucketName, schema: z.ZodType<T>): Promise<Bucket<T>> {
    // A handle from `open` asks the leader. One from `create` may get a replica's stale answer.
    const kv = await new Kvm(clientOf(bus)).open(name);
    return new Bucket(bus, name, kv, schema);
  }

  private constructor(bus: Bus, name: BucketName, kv: KV, schema: z.ZodType<T>) {
    this.#bus = bus;
    this.#name = name;
    this.#kv = kv;
    this.#schema = schema;
  }

  /** Throws for a value that cannot be read, which is not an absent one. */
  async get(key: string): Promise<Revised<T>> {
    const { value, revision } = await this.#read(key);
    if (value === null) return { value, revision };
    const parsed = this.#schema.safeParse(value);
    if (parsed.success) return { value: withUnknownFields(parsed.data, value), revision };
    const fault = newerFormatIn(value) ?? `unreadable: ${firstIssue(parsed.error)}`;
    throw new Error(`${key} in the ${this.#name} bucket is ${fault}`);
  }

  /** The value is undefined if it is not JSON. */
  async #read(key: string): Promise<Revised<unknown>> {
    if (this.#bus.address.joined)
      return askRelay(this.#bus, "relay-get", { bucket: this.#name, key });
    const entry = await this.#kv.get(key);
    if (entry?.operation !== "PUT") return { value: null, revision: entry?.revision ?? 0 };
    return { value: jsonIn(entry) ?? undefined, revision: entry.revision };
  }

  /** The new revision, or null if the key has changed since `revision`. */
  async replace(key: string, value: T, revision: number): Promise<number | null> {
    if (this.#bus.address.joined) {
      // Claims are all that a joined host may write.
      const claim = { key, value: Claim.parse(value), revision };
      return (await askRelay(this.#bus, "relay-claim", claim)).seq;
    }
    try {
      return await this.#kv.put(key, JSON.stringify(value), { previousSeq: revision });
    } catch (error) {
      if (isLostRace(error)) return null;
      throw error;
    }
  }

  /** Removes a key without trace. A delete would leave a marker, and markers pile up too. */
  async erase(key: string): Promise<void> {
    const { streams } = await managerOf(this.#bus);
    await streams.purge(`KV_${this.#name}`, { filter: `$KV.${this.#name}.${key}` });
  }

  /** As of one moment, however busy the bucket is. */
  async keys(): Promise<string[]> {
    const prefix = `$KV.${this.#name}.`;
    const filter = { subjects_filter: `${prefix}>` };
    const { state } = await infoFromLeader(this.#bus, `KV_${this.#name}`, filter);
    return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(prefix.length));
  }
}
