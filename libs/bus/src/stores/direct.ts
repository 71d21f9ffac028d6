import { setTimeout as sleep } from "node:timers/promises";
import { withArrival } from "@bestir/core";
import { type TerminalFrame, terminalSubject, Unavailable } from "@bestir/protocol";
import {
  type ConsumerMessages,
  type JetStreamClient,
  type JetStreamManager,
  type JetStreamPublishOptions,
  type JsMsg,
  jetstream,
  type StoredMsg,
  type StreamInfo,
} from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import type { NatsConnection } from "@nats-io/transport-node";
import { Archive } from "./archive.ts";
import { changeHost } from "./bucket.ts";
import { isFull, isLostRace, isMissingStream, jsonIn, LogFull } from "./jetstream.ts";
import {
  type BucketName,
  type Reader,
  type Revised,
  type StoredMessage,
  type Stores,
  type StreamName,
  type StreamPlace,
  streamOf,
} from "./stores.ts";

/** How long the server keeps the consumer of a follower that has gone. */
const ABANDONED_CONSUMER_MS = 60_000;
/**
 * A consumer lives on one server of a cluster, and two missed heartbeats have it made again on
 * another. On a single server, so many heartbeats would be most of an idle stack's work.
 */
const CLUSTER_PULL = { idle_heartbeat: 1_000 };
/** After a sleep of the machine, the server drops consumers as abandoned, and tells nobody. */
const CLOCK_CHECK_MS = 4_000;
const SLEEP_MIN_MS = 20_000;
const RETRY_DELAY_MS = 250;
const PASS_BATCH = 1_000;
const PASS_SILENCE_MAX_MS = 10_000;

/** The stores, for whoever holds the fleet's own credential. */
export class DirectStores implements Stores {
  readonly client: JetStreamClient;
  readonly archive: Archive = new Archive(this);
  readonly #nats: NatsConnection;
  readonly #ownsBus: boolean;
  #manager: Promise<JetStreamManager> | undefined;

  constructor(
    nats: NatsConnection,
    { ownsBus, timeoutMs }: { ownsBus: boolean; timeoutMs: number },
  ) {
    this.client = jetstream(nats, { timeout: timeoutMs });
    this.#nats = nats;
    this.#ownsBus = ownsBus;
  }

  manager(): Promise<JetStreamManager> {
    this.#manager ??= this.client.jetstreamManager(false);
    return this.#manager;
  }

  /** Null for a stream that does not exist. The answer may be a replica's. */
  async find(stream: string, filter?: string): Promise<StreamInfo | null> {
    return (await this.manager()).streams
      .info(stream, filter === undefined ? {} : { subjects_filter: filter })
      .catch((error: unknown) => (isMissingStream(error) ? null : Promise.reject(error)));
  }

  /** Throws while a cluster has no leader for the stream, when a replica answers with what it has. */
  async info(stream: string, options: { subjects_filter?: string } = {}): Promise<StreamInfo> {
    const info = await (await this.manager()).streams.info(stream, options);
    if (info.config.num_replicas > 1 && !info.cluster?.leader) {
      throw new Unavailable(`the cluster has no leader for ${stream}`);
    }
    return info;
  }

  async read({ name }: StreamName, afterSeq: number, reader: Reader): Promise<void> {
    let seq = afterSeq;
    const consume = async (): Promise<ConsumerMessages> => {
      const consumer = await this.client.consumers.get(name, {
        inactive_threshold: ABANDONED_CONSUMER_MS,
        ...(seq > 0 && { opt_start_seq: seq + 1 }),
      });
      return consumer.consume({
        ...(this.#nats.info?.cluster && CLUSTER_PULL),
        // Or the client would replace it too, even once it is stopped, and each message would come twice.
        abort_on_missing_resource: true,
        callback: (message) => {
          seq = message.seq;
          if (reader.wants({ seq, at: message.time.getTime() }))
            reader.take([storedMessage(message)], seq);
        },
      });
    };
    void this.#keepReading(await consume(), consume);
  }

  async endOf({ name }: StreamName): Promise<StreamPlace> {
    const { created, state } = await this.info(name);
    return { streamCreated: created, streamSeq: state.last_seq };
  }

  async aheadOf(stream: StreamName, seq: number): Promise<{ end: number; last: number }> {
    const { last_seq: end, messages, num_deleted } = (await this.info(stream.name)).state;
    if (seq >= end || messages === 0) return { end, last: 0 };
    // If the last message was deleted, it would be waited for in vain.
    return { end, last: num_deleted ? await this.lastSeqOn(stream, stream.subjects) : end };
  }

  async lastSeqOn({ name }: StreamName, subject: string): Promise<number> {
    const last = await (await this.manager()).streams.getMessage(name, { last_by_subj: subject });
    return last?.seq ?? 0;
  }

  async sizeOf({ name }: StreamName): Promise<number> {
    return (await this.info(name)).state.messages;
  }

  async archived(key: string): Promise<readonly StoredMessage[] | null> {
    return (await this.archive.read(key, "log")) as readonly StoredMessage[] | null;
  }

  /** Null if there is none at this place. */
  async messageAt({ name }: StreamName, seq: number): Promise<StoredMessage | null> {
    const message = await (await this.manager()).streams.getMessage(name, { seq });
    return message && storedMessage(message);
  }

  /** The messages at these places, in one pass. It throws if any is missing. */
  async messagesAt({ name }: StreamName, places: readonly number[]): Promise<StoredMessage[]> {
    const wanted = places.toSorted((a, b) => a - b);
    const found: StoredMessage[] = [];
    if (wanted.length === 0) return found;
    const consumer = await this.client.consumers.get(name, {
      inactive_threshold: ABANDONED_CONSUMER_MS,
      opt_start_seq: wanted[0] ?? 1,
    });
    const messages = await consumer.consume({ max_messages: PASS_BATCH });
    const silence = setTimeout(() => messages.stop(), PASS_SILENCE_MAX_MS);
    try {
      for await (const message of messages) {
        silence.refresh();
        if (message.seq === wanted[found.length]) found.push(storedMessage(message));
        if (message.seq > (wanted[found.length] ?? 0)) break;
      }
    } finally {
      clearTimeout(silence);
      await consumer.delete().catch(() => {});
    }
    if (found.length < wanted.length) throw new Unavailable(`${name} could not be read through`);
    return found;
  }

  append(subject: string, value: unknown, after: number): Promise<number | null> {
    return this.appendIf(subject, value, { lastSubjectSequence: after });
  }

  /** As `append`, but on any condition. */
  async appendIf(
    subject: string,
    value: unknown,
    expect: JetStreamPublishOptions["expect"],
  ): Promise<number | null> {
    try {
      return (await this.client.publish(subject, JSON.stringify(value), { expect })).seq;
    } catch (error) {
      if (isLostRace(error)) return null;
      throw isFull(error) ? new LogFull() : error;
    }
  }

  async publishFrame(host: string, terminal: string, frame: TerminalFrame): Promise<void> {
    await this.client.publish(terminalSubject(host, terminal), JSON.stringify(frame));
  }

  async get(bucket: BucketName, key: string): Promise<Revised<unknown>> {
    const entry = await (await this.#open(bucket)).get(key);
    if (entry?.operation !== "PUT") return { value: null, revision: entry?.revision ?? 0 };
    return { value: jsonIn(entry) ?? undefined, revision: entry.revision };
  }

  async replace(
    bucket: BucketName,
    key: string,
    value: unknown,
    revision: number,
  ): Promise<number | null> {
    return (await this.#open(bucket))
      .put(key, JSON.stringify(value), { previousSeq: revision })
      .catch((error: unknown) => (isLostRace(error) ? null : Promise.reject(error)));
  }

  async keys(bucket: BucketName): Promise<string[]> {
    const { name, subjects } = streamOf(bucket);
    const { state } = await this.info(name, { subjects_filter: subjects });
    return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(subjects.length - 1));
  }

  async purge({ name }: StreamName, filter: string): Promise<void> {
    await (await this.manager()).streams.purge(name, { filter });
  }

  async enrol(host: string, machine: string): Promise<void> {
    const arrival = { host, machine, key: null, ownsBus: this.#ownsBus };
    await changeHost({ stores: this }, host, (record) => withArrival(record, arrival));
  }

  /** A handle from `open` asks the leader. One from `create` may get a replica's stale answer. */
  #open(bucket: BucketName): Promise<KV> {
    return new Kvm(this.client).open(bucket);
  }

  /** The client can replace a silent consumer by itself, but may take a minute and a half over it. */
  async #keepReading(
    first: ConsumerMessages,
    consume: () => Promise<ConsumerMessages>,
  ): Promise<void> {
    for (let messages: ConsumerMessages | null = first; !this.#nats.isClosed(); messages = null) {
      try {
        messages ??= await consume();
        // The stream may have been replaced, so its reader starts over with a new connection.
        if (!(await needsReplacing(messages))) await this.#nats.close();
      } catch (error) {
        if (isMissingStream(error)) await this.#nats.close();
        else await sleep(RETRY_DELAY_MS, undefined, { ref: false });
      }
    }
  }
}

function storedMessage(message: JsMsg | StoredMsg): StoredMessage {
  const { subject, seq, time } = message;
  return { subject, seq, at: time.getTime(), value: jsonIn(message) };
}

/** Settles when the consumer has been given up: true after silence or a sleep, false for any other end. */
async function needsReplacing(messages: ConsumerMessages): Promise<boolean> {
  let checkedAt = Date.now();
  let hasSlept = false;
  // A timer that is overdue fires as soon as the process goes on.
  const clock = setInterval(() => {
    hasSlept = Date.now() - checkedAt > SLEEP_MIN_MS;
    checkedAt = Date.now();
    if (hasSlept) messages.stop();
  }, CLOCK_CHECK_MS).unref();
  try {
    for await (const { type } of messages.status()) {
      if (type === "heartbeats_missed") return true;
      if (type === "consumer_deleted" || type === "stream_not_found") break;
    }
    return hasSlept;
  } finally {
    clearInterval(clock);
    messages.stop();
  }
}
