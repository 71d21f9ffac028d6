import { setTimeout as sleep } from "node:timers/promises";
import { Unavailable } from "@bestir/protocol";
import type { Reading } from "@bestir/runtime";
import type { ConsumerMessages } from "@nats-io/jetstream";
import { type Bus, jsonIn } from "./connection.ts";
import { clientOf, isMissingStream } from "./jetstream.ts";
import { readRelayed } from "./relayed.ts";
import { infoFromLeader, lastSeqOn } from "./stream-access.ts";
import type { StreamName } from "./streams.ts";

export interface StoredMessage {
  readonly subject: string;
  readonly seq: number;
  /** When the server stored it, in milliseconds on the server's clock. */
  readonly at: number;
  /** Undefined if it is not JSON. */
  readonly value: unknown;
}

/** How long the server keeps the consumer of a follower that has gone. */
const ABANDONED_CONSUMER_MS = 60_000;
/** A reader that is behind has this long to take even one message, or to replace its consumer. */
const ADVANCE_POLLS = 30;
const ADVANCE_POLL_MS = 100;
/**
 * A server drops a consumer without a word after a sleep, and in a cluster its server may die. Two
 * missed heartbeats have it made again.
 */
const HEARTBEAT_MS = 1_000;
const RETRY_DELAY_MS = 250;
/** How long a message is waited for before the bus is asked whether it still has it. */
const PURGE_CHECK_MS = 1_000;

/**
 * Reads a stream in order from its start, and goes on reading. It keeps no cursor and acknowledges
 * nothing, so there is nothing to lose or to disagree with the stream.
 */
export class Follower {
  readonly #stream: StreamName;
  readonly #bus: Bus;
  readonly #waiting = new Set<{ seq: number; settle: () => void }>();
  #seq = 0;
  #ended = false;
  #lastCatchUp: Promise<void> = Promise.resolve();
  #nextCatchUp: Promise<void> | null = null;

  static async start(
    bus: Bus,
    stream: StreamName,
    onMessage: (message: StoredMessage) => void,
    afterSeq: number = 0,
  ): Promise<Follower> {
    const follower = new Follower(stream, bus);
    follower.#seq = afterSeq;
    const again = bus.readers.has(stream.name) ? ` #${bus.readers.size}` : "";
    bus.readers.set(stream.name + again, () => follower.progress());
    void bus.closed.then(() => follower.#end());
    const handOn = (message: StoredMessage): void => {
      bus.meters?.count("messages_read_total", { stream: stream.name });
      onMessage(message);
    };
    if (bus.address.joined) {
      void readRelayed(bus, stream.name, afterSeq, (page, through) => {
        for (const { value, ...place } of page) handOn({ ...place, value });
        follower.#advance(through);
      });
      return follower;
    }
    void follower.#keepReading(await follower.#consume(handOn), handOn);
    return follower;
  }

  private constructor(stream: StreamName, bus: Bus) {
    this.#stream = stream;
    this.#bus = bus;
  }

  /** Settles once the message at `seq` has been handed on, or has been purged and never will be. */
  async reach(seq: number): Promise<void> {
    for (let awaited = seq; this.#seq < awaited; ) {
      if (this.#ended) throw new Unavailable("the connection to the bus was lost");
      await new Promise<void>((resolve) => {
        const settle = (): void => {
          clearTimeout(timer);
          this.#waiting.delete(waiter);
          resolve();
        };
        const waiter = { seq: awaited, settle };
        const timer = setTimeout(settle, PURGE_CHECK_MS);
        this.#waiting.add(waiter);
      });
      if (this.#seq >= awaited || this.#ended) continue;
      awaited = Math.min(awaited, await this.lastSeqOn(this.#stream.subjects));
    }
  }

  /** The place of the last message that was ever stored, once all up to it has been handed on. */
  async reachEnd(): Promise<number> {
    const { name, subjects } = this.#stream;
    const { state } = await infoFromLeader(this.#bus, name);
    if (this.#seq < state.last_seq && state.messages > 0) {
      // If the last message was deleted, it would be waited for in vain.
      await this.reach(state.num_deleted ? await this.lastSeqOn(subjects) : state.last_seq);
    }
    return state.last_seq;
  }

  /** Settles once all that was stored before this call has been handed on. */
  catchUp(): Promise<void> {
    // A look at the end that is under way began too soon, so those who come meanwhile share the next.
    const begin = (): Promise<void> => {
      this.#nextCatchUp = null;
      this.#lastCatchUp = this.#catchUpNow();
      return this.#lastCatchUp;
    };
    this.#nextCatchUp ??= this.#lastCatchUp.then(begin, begin);
    return this.#nextCatchUp;
  }

  async #catchUpNow(): Promise<void> {
    if (this.#bus.address.joined) await this.reach(await this.lastSeqOn(this.#stream.subjects));
    else await this.reachEnd();
  }

  /** Compares its place with the stream's end, so a quiet stream is not taken for a stuck reader. */
  async progress(): Promise<Reading> {
    const before = this.#seq;
    const end = await this.lastSeqOn(this.#stream.subjects);
    // Polls are counted, where a clock would take a sleep of the machine for waiting.
    for (let polls = 0; this.#seq === before && before < end && polls < ADVANCE_POLLS; polls++) {
      await sleep(ADVANCE_POLL_MS);
    }
    const idle = this.#seq === before && before < end;
    // What it was waiting for may have been purged meanwhile.
    const last = idle ? await this.lastSeqOn(this.#stream.subjects) : end;
    if (this.#seq >= last) return { state: "advancing", detail: `up to date at ${this.#seq}` };
    return this.#seq > before
      ? { state: "advancing", detail: `catching up, at ${this.#seq} of ${last}` }
      : { state: "stuck", detail: `stopped at message ${this.#seq} of ${last}` };
  }

  /** Zero if the subject holds nothing. */
  lastSeqOn(subject: string): Promise<number> {
    return lastSeqOn(this.#bus, this.#stream, subject);
  }

  async #consume(handOn: (message: StoredMessage) => void): Promise<ConsumerMessages> {
    const consumer = await clientOf(this.#bus).consumers.get(this.#stream.name, {
      inactive_threshold: ABANDONED_CONSUMER_MS,
      ...(this.#seq > 0 && { opt_start_seq: this.#seq + 1 }),
    });
    return consumer.consume({
      idle_heartbeat: HEARTBEAT_MS,
      // Or the client would replace it too, even once it is stopped, and each message would come twice.
      abort_on_missing_resource: true,
      callback: (message) => {
        const { subject, seq, time } = message;
        handOn({ subject, seq, at: time.getTime(), value: jsonIn(message) });
        this.#advance(seq);
      },
    });
  }

  /** The client can replace a silent consumer by itself, but may take a minute and a half over it. */
  async #keepReading(
    first: ConsumerMessages,
    handOn: (message: StoredMessage) => void,
  ): Promise<void> {
    for (let messages: ConsumerMessages | null = first; !this.#bus.isClosed; messages = null) {
      try {
        messages ??= await this.#consume(handOn);
        // The stream may have been replaced, so its reader starts over with a new connection.
        if (!(await endsInSilence(messages))) await this.#bus.close();
      } catch (error) {
        if (isMissingStream(error)) await this.#bus.close();
        else await sleep(RETRY_DELAY_MS, undefined, { ref: false });
      }
    }
  }

  #advance(seq: number): void {
    this.#seq = seq;
    for (const waiter of this.#waiting) {
      if (waiter.seq <= seq) waiter.settle();
    }
  }

  #end(): void {
    this.#ended = true;
    for (const waiter of this.#waiting) waiter.settle();
  }
}

/** Settles when the consumer has been given up: true if it fell silent, false for any other end. */
async function endsInSilence(messages: ConsumerMessages): Promise<boolean> {
  try {
    for await (const { type } of messages.status()) {
      if (type === "heartbeats_missed") return true;
      if (type === "consumer_deleted" || type === "stream_not_found") break;
    }
    return false;
  } finally {
    messages.stop();
  }
}
