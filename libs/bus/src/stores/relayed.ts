import { setTimeout as sleep } from "node:timers/promises";
import {
  Claim,
  type Operation,
  Refusal,
  type RelayOperations,
  type ReplyOf,
  type RequestOf,
  relayOperations,
  requestSubject,
  type TerminalFrame,
  Unavailable,
} from "@bestir/protocol";
import type {
  BucketName,
  Reader,
  Revised,
  StoredMessage,
  Stores,
  StreamName,
  StreamPlace,
} from "./stores.ts";

const RETRY_DELAY_MS = 250;

/** As much of a connection as the relay needs. */
interface Line {
  readonly isClosed: boolean;
  close(): Promise<void>;
  request<O extends Operation>(
    subject: string,
    operation: O,
    request: RequestOf<O>,
  ): Promise<ReplyOf<O>>;
}

export function centreOnly(): Refusal {
  return new Refusal("A joined host has no stores. Run this at the centre.");
}

/** A joined host's share of the stores. Any wake-router answers for it, with its `Relay`. */
export class RelayedStores implements Stores {
  readonly #line: Line;
  readonly #host: string;

  constructor(line: Line, host: string) {
    this.#line = line;
    this.#host = host;
  }

  async read({ name }: StreamName, afterSeq: number, reader: Reader): Promise<void> {
    void this.#keepReading(name, afterSeq, reader);
  }

  endOf({ name }: StreamName): Promise<StreamPlace> {
    return this.#ask("relay-end", { stream: name });
  }

  async aheadOf(stream: StreamName): Promise<{ end: number; last: number }> {
    const last = await this.lastSeqOn(stream, stream.subjects);
    return { end: last, last };
  }

  async lastSeqOn({ name }: StreamName, subject: string): Promise<number> {
    return (await this.#ask("relay-last", { stream: name, subject })).seq;
  }

  async sizeOf(stream: StreamName): Promise<number> {
    return (await this.endOf(stream)).streamSeq;
  }

  async archived(key: string): Promise<readonly StoredMessage[] | null> {
    const messages: StoredMessage[] = [];
    for (let from: number | null = 0; from !== null; ) {
      const page: ReplyOf<RelayOperations["relay-archive"]> = await this.#ask("relay-archive", {
        key,
        from,
      });
      if (page === null) return null;
      messages.push(...page.rows);
      from = page.next;
    }
    return messages;
  }

  /** The relay goes by the entry for its subject, and never by the host's word. */
  async append(_subject: string, entry: unknown, after: number): Promise<number | null> {
    return (await this.#ask("relay-append", { entry, after })).seq;
  }

  async publishFrame(_host: string, terminal: string, frame: TerminalFrame): Promise<void> {
    await this.#ask("relay-frame", { terminal, frame });
  }

  get(bucket: BucketName, key: string): Promise<Revised<unknown>> {
    return this.#ask("relay-get", { bucket, key });
  }

  async replace(
    bucket: BucketName,
    key: string,
    value: unknown,
    revision: number,
  ): Promise<number | null> {
    if (bucket !== "claims") throw centreOnly();
    return (await this.#ask("relay-claim", { key, value: Claim.parse(value), revision })).seq;
  }

  keys(): Promise<string[]> {
    return Promise.reject(centreOnly());
  }

  purge(): Promise<void> {
    return Promise.reject(centreOnly());
  }

  async enrol(_host: string, machine: string): Promise<void> {
    await this.#ask("relay-enrol", { machine });
  }

  #ask<Name extends keyof RelayOperations>(
    name: Name,
    request: RequestOf<RelayOperations[Name]>,
  ): Promise<ReplyOf<RelayOperations[Name]>> {
    return this.#line.request(requestSubject(this.#host, name), relayOperations[name], request);
  }

  async #keepReading(stream: string, afterSeq: number, reader: Reader): Promise<void> {
    for (let from = { after: afterSeq, skip: 0 }; !this.#line.isClosed; ) {
      try {
        const { messages, through, skip = 0 } = await this.#ask("relay-read", { stream, ...from });
        reader.take(messages, through);
        from = { after: through, skip };
      } catch (error) {
        // Starting over on a new connection meets the same refusal, where it can be told.
        if (!(error instanceof Unavailable)) return this.#line.close();
        if (!this.#line.isClosed) await sleep(RETRY_DELAY_MS);
      }
    }
  }
}
