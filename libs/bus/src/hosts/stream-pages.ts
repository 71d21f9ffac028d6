import { EventEmitter, once } from "node:events";
import { RELAY_WAIT_MS, Refusal } from "@bestir/protocol";
import type { Bus } from "../connection/bus.ts";
import { Follower } from "../readers/follower.ts";
import { jsonIn } from "../stores/jetstream.ts";
import type { StoredMessage, StreamName } from "../stores/stores.ts";

/** Asked for all at once, so that a replay does not pay a round trip for each. */
const PAGE_MESSAGES_MAX = 64;

/** Follows a stream only to know where it ends, and emits "grew". */
type Tail = EventEmitter & { end: number };

/** Reads streams by position, from their leaders. It keeps nothing for a reader, who may move on to another. */
export class StreamPages {
  readonly #tails = new Map<string, Promise<Tail>>();
  readonly #bus: Bus;

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** The next messages, in order. If there are none, it waits a while for some. */
  async after(stream: StreamName, seq: number): Promise<StoredMessage[]> {
    const tail = await this.#tailOf(stream);
    if (seq > tail.end && seq > (await this.#bus.stores.endOf(stream)).streamSeq) {
      throw new Refusal(`${stream.name} has been replaced. Read it again from its start.`);
    }
    const { end } = tail;
    const page = await this.#read(stream, seq, end);
    if (page.length > 0) return page;
    if (tail.end === end) {
      await once(tail, "grew", { signal: AbortSignal.timeout(RELAY_WAIT_MS) }).catch(() => {});
    }
    return this.#read(stream, seq, tail.end);
  }

  async #read(
    { name, subjects }: StreamName,
    after: number,
    end: number,
  ): Promise<StoredMessage[]> {
    const { streams } = await this.#bus.direct.manager();
    const length = Math.min(Math.max(end - after, 0), PAGE_MESSAGES_MAX);
    const found = await Promise.all(
      Array.from({ length }, (_, index) => {
        const next = { seq: after + 1 + index, next_by_subj: subjects };
        return streams.getMessage(name, next);
      }),
    );
    const page: StoredMessage[] = [];
    for (const message of found) {
      if (message === null) break;
      // Every position in a gap gives the message that follows the gap.
      if (message.seq <= (page.at(-1)?.seq ?? after)) continue;
      const { subject, seq, time } = message;
      page.push({ subject, seq, at: time.getTime(), value: jsonIn(message) });
    }
    return page;
  }

  #tailOf(stream: StreamName): Promise<Tail> {
    const known = this.#tails.get(stream.name);
    if (known !== undefined) return known;
    const tail = this.#follow(stream);
    this.#tails.set(stream.name, tail);
    tail.catch(() => this.#tails.delete(stream.name));
    return tail;
  }

  async #follow(stream: StreamName): Promise<Tail> {
    const { streamSeq } = await this.#bus.stores.endOf(stream);
    const tail = Object.assign(new EventEmitter().setMaxListeners(0), { end: streamSeq });
    const onMessage = ({ seq }: StoredMessage): void => {
      tail.end = seq;
      tail.emit("grew");
    };
    await Follower.start(this.#bus, stream, onMessage, streamSeq);
    return tail;
  }
}
