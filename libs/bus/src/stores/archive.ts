// The `ARCHIVE` stream. A group has up to three tables there. Each is lines of JSON, compressed and
// cut into parts that fit a message, on `archive.<mark>.<first session>.<table>.<part>`.
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { FORMAT_VERSION, newerFormatIn, Refusal } from "@bestir/protocol";
import type { JetStreamClient, JetStreamManager } from "@nats-io/jetstream";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { jsonIn } from "./jetstream.ts";
import { ARCHIVE } from "./stores.ts";

/** In base 64, it fits a bus message. */
const PART_SIZE_BYTES = 512 * 1024;
/** A listing comes in pages, each of which may need the same tables as the last. */
const CACHE = { maxSize: 16 * 1024 * 1024, ttl: 5_000, ttlAutopurge: true };
const NEWLINE = 0x0a;

const Part = z.object({ v: z.literal(FORMAT_VERSION), parts: z.number(), data: z.string() });

/** `sessions` is written first, so every group that has begun to be written has it. */
export type Table = "sessions" | "wakes" | "log";

/** As much of the direct stores as the archive needs. */
interface JetStream {
  readonly client: JetStreamClient;
  manager(): Promise<JetStreamManager>;
}

export class Archive {
  readonly #stores: JetStream;
  readonly #recent = new LRUCache<string, readonly unknown[]>(CACHE);

  constructor(stores: JetStream) {
    this.#stores = stores;
  }

  /** Gives the number of parts. */
  async write(key: string, table: Table, rows: readonly unknown[]): Promise<number> {
    const lines = rows.map((row) => Buffer.from(`${JSON.stringify(row)}\n`));
    const packed = await promisify(gzip)(Buffer.concat(lines));
    const parts = Math.ceil(packed.length / PART_SIZE_BYTES);
    for (let part = 0; part < parts; part++) {
      const data = packed.toString("base64", part * PART_SIZE_BYTES, (part + 1) * PART_SIZE_BYTES);
      const value = JSON.stringify({ v: FORMAT_VERSION, parts, data });
      await this.#stores.client.publish(`archive.${key}.${table}.${part}`, value);
    }
    return parts;
  }

  /** The rows, yet to be parsed. Null if any part is missing. */
  async read(key: string, table: Table): Promise<readonly unknown[] | null> {
    const cached = this.#recent.get(`${key}.${table}`);
    if (cached !== undefined) return cached;
    const bytes = await this.bytesOf(key, table);
    if (bytes === null) return null;
    const rows: unknown[] = [];
    for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
      end = bytes.indexOf(NEWLINE, start);
      rows.push(JSON.parse(bytes.toString("utf8", start, end)));
    }
    this.#recent.set(`${key}.${table}`, rows, { size: bytes.length + 1 });
    return rows;
  }

  async bytesOf(key: string, table: Table): Promise<Buffer | null> {
    const { streams } = await this.#stores.manager();
    const chunks: Buffer[] = [];
    for (let parts = 1; chunks.length < parts; ) {
      const last_by_subj = `archive.${key}.${table}.${chunks.length}`;
      const message = await streams.getMessage(ARCHIVE.name, { last_by_subj });
      const value = message && jsonIn(message);
      const newer = newerFormatIn(value);
      if (newer !== null) throw new Refusal(`The archive is ${newer}. Upgrade Bestir to use it.`);
      const part = Part.safeParse(value).data;
      if (part === undefined) return null;
      chunks.push(Buffer.from(part.data, "base64"));
      parts = part.parts;
    }
    return promisify(gunzip)(Buffer.concat(chunks));
  }

  async keys(): Promise<string[]> {
    const subjects_filter = "archive.*.*.sessions.0";
    const { state } = await (await this.#stores.manager()).streams.info(ARCHIVE.name, {
      subjects_filter,
    });
    return Object.keys(state.subjects ?? {}).map((subject) =>
      subject.split(".").slice(1, 3).join("."),
    );
  }

  async remove(key: string): Promise<void> {
    const { streams } = await this.#stores.manager();
    await streams.purge(ARCHIVE.name, { filter: `archive.${key}.>` });
  }
}
