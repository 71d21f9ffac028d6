import { setTimeout as sleep } from "node:timers/promises";
import { Unavailable } from "@bestir/protocol";
import type { Reading } from "@bestir/runtime";
import type { Bus } from "../connection/bus.ts";
import type { StoredMessage, StreamName } from "../stores/stores.ts";

/** A reader that is behind has this long to take even one message. */
const ADVANCE_POLLS = 30;
const ADVANCE_POLL_MS = 100;
/** How long a message is waited for before the bus is asked whether it still has it. */
const PURGE_CHECK_MS = 1_000;
const CLOCK_JITTER_MAX_MS = 250;

/** If it gives a promise, the message is offered again once that settles, and later ones wait. */
type OnMessage = (message: StoredMessage) => unknown;

/**
 * Reads a stream in order from its start, and goes on reading. It keeps no cursor and acknowledges
 * nothing, so there is nothing to lose or to disagree with the stream.
 */
export class Follower {
  readonly #stream: StreamName;
  readonly #bus: Bus;
  readonly #waiting = new Set<{ seq: number; settle: () => void }>();
  readonly #onMessage: OnMessage;
  /** What has come while a message is held up, each batch with how far it reaches. */
  #held: { messages: readonly StoredMessage[]; through: number }[] | null = null;
  /** The last write that was offered before it was delivered, and when on this machine's clock. */
  #offered = { seq: 0, at: 0 };
  /** How far the bus's clock is ahead of this machine's, by such a write. */
  #clock = { aheadMs: Infinity, isSteady: false };
  #seq = 0;
  #ended = false;
  #lastCatchUp: Promise<void> = Promise.resolve();
  #nextCatchUp: Promise<void> | null = null;

  static async start(
    bus: Bus,
    stream: StreamName,
    onMessage: OnMessage,
    afterSeq: number = 0,
  ): Promise<Follower> {
    const follower = new Follower(stream, bus, onMessage);
    follower.#seq = afterSeq;
    const again = bus.readers.has(stream.name) ? ` #${bus.readers.size}` : "";
    bus.readers.set(stream.name + again, () => follower.progress());
    void bus.closed.then(() => follower.#end());
    await bus.stores.read(stream, afterSeq, {
      take: (messages, through) => follower.#take(messages, through),
      wants: (place) => follower.#wants(place),
    });
    return follower;
  }

  private constructor(stream: StreamName, bus: Bus, onMessage: OnMessage) {
    this.#onMessage = onMessage;
    this.#stream = stream;
    this.#bus = bus;
  }

  /**
   * Is told of a write that the bus has just acknowledged. If nothing lies between that and what has
   * been read, it is handed on now, and not when it has come back.
   */
  offer({ subject, seq, value }: Omit<StoredMessage, "at">): void {
    if (seq <= this.#seq || this.#ended) return;
    this.#offered = { seq, at: Date.now() };
    if (seq > this.#seq + 1 || this.#held !== null || !this.#clock.isSteady) return;
    this.#take([{ subject, seq, at: Date.now() + this.#clock.aheadMs, value }], seq);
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
    const { end, last } = await this.#bus.stores.aheadOf(this.#stream, this.#seq);
    await this.reach(last);
    return end;
  }

  /** Settles once all that was stored before this call has been handed on. */
  catchUp(): Promise<void> {
    // A look at the end that is under way began too soon, so those who come meanwhile share the next.
    const begin = (): Promise<void> => {
      this.#nextCatchUp = null;
      this.#lastCatchUp = this.reachEnd().then(() => {});
      return this.#lastCatchUp;
    };
    this.#nextCatchUp ??= this.#lastCatchUp.then(begin, begin);
    return this.#nextCatchUp;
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
    return this.#bus.stores.lastSeqOn(this.#stream, subject);
  }

  #wants({ seq, at }: Pick<StoredMessage, "seq" | "at">): boolean {
    if (seq === this.#offered.seq) {
      const aheadMs = at - this.#offered.at;
      // A pause of this process, between a write and its acknowledgement, spoils one reading.
      this.#clock = {
        aheadMs,
        isSteady: Math.abs(aheadMs - this.#clock.aheadMs) < CLOCK_JITTER_MAX_MS,
      };
    }
    return seq > (this.#held?.at(-1)?.through ?? this.#seq);
  }

  #take(messages: readonly StoredMessage[], through: number): void {
    if (this.#held !== null) return void this.#held.push({ messages, through });
    for (const [index, message] of messages.entries()) {
      const needed = this.#onMessage(message);
      if (needed instanceof Promise)
        return void this.#holdFor(needed, messages.slice(index), through);
      this.#bus.meters?.count("messages_read_total", { stream: this.#stream.name });
    }
    this.#advance(through);
  }

  async #holdFor(
    needed: Promise<unknown>,
    messages: readonly StoredMessage[],
    through: number,
  ): Promise<void> {
    const held = [{ messages, through }];
    this.#held = held;
    try {
      await needed;
    } catch {
      // No message may be passed over, so its service starts again on a new connection.
      return this.#bus.close();
    }
    this.#held = null;
    for (const batch of held) this.#take(batch.messages, batch.through);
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
