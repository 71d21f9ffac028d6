import { EventEmitter, once } from "node:events";
import { newToHost } from "@bestir/core";
import { entrySubject, HALT_KEY, RELAY_WAIT_MS, Refusal } from "@bestir/protocol";
import { LRUCache } from "lru-cache";
import type { Bus } from "../connection/bus.ts";
import type { Control } from "../readers/control.ts";
import type { Replica } from "../readers/replica.ts";
import { CONTROL, ITEMS, type StoredMessage, type StreamName } from "../stores/stores.ts";
import { archivedBefore } from "../upkeep/archiving.ts";
import { LOG_NAMES, type LogName, MARK_PREFIX } from "../upkeep/census.ts";

/** Asked for all at once, so that a replay does not pay a round trip for each. */
const PAGE_MESSAGES_MAX = 64;
/** A host that keeps up is sent each message from memory. */
const RECENT = { max: 256 };

/** A message for a host, behind the earlier ones that the host needs before it can use this one. */
export interface Batch {
  readonly seq: number;
  readonly messages: readonly StoredMessage[];
}

/**
 * What each joined host is sent: its own messages, the entries of the sessions that it follows, the
 * marks, and the halt. It all follows from the logs, so a host may move on to another wake-router.
 */
export class Feeds {
  readonly #bus: Bus;
  readonly #replica: Replica;
  readonly #control: Control;
  /** By stream and host, the places of its messages in order. Each is made when it is first read. */
  readonly #places = new Map<string, number[]>();
  readonly #recent = new LRUCache<string, StoredMessage>(RECENT);
  /** Emits a stream and a host when there is more for it. */
  readonly #news = new EventEmitter().setMaxListeners(0);

  constructor(bus: Bus, replica: Replica, control: Control) {
    this.#bus = bus;
    this.#replica = replica;
    this.#control = control;
    replica.watchLogs((log, message) => this.#note(log, message));
    control.onChange((key) => key === HALT_KEY && this.#tellOfHalt());
  }

  /** The place of the host's last message, of all that were stored before this call. */
  async last(host: string, stream: StreamName): Promise<number> {
    await (stream === CONTROL ? this.#control.catchUp() : this.#replica.catchUpWith(logOf(stream)));
    return this.#placesFor(host, stream).at(-1) ?? 0;
  }

  /** The host's next messages, and how far they reach. If there are none, it waits a while for some. */
  async after(
    host: string,
    stream: StreamName,
    seq: number,
  ): Promise<{ batches: Batch[]; through: number }> {
    if (seq > this.#placeIn(stream) && seq > (await this.#bus.stores.endOf(stream)).streamSeq) {
      throw new Refusal(`${stream.name} has been replaced. Read it again from its start.`);
    }
    if ((this.#placesFor(host, stream).at(-1) ?? 0) <= seq) {
      const signal = AbortSignal.timeout(RELAY_WAIT_MS);
      await once(this.#news, `${stream.name} ${host}`, { signal }).catch(() => {});
    }
    const places = this.#placesFor(host, stream);
    const start = places.findLastIndex((place) => place <= seq) + 1;
    const page = places.slice(start, start + PAGE_MESSAGES_MAX);
    const isAll = start + page.length === places.length;
    const through = Math.max(seq, isAll ? this.#placeIn(stream) : (page.at(-1) ?? 0));
    const batches = await Promise.all(page.map((place) => this.#batchAt(host, stream, place)));
    return { batches, through };
  }

  #placeIn(stream: StreamName): number {
    return stream === CONTROL ? this.#control.place : this.#replica.census.placeIn(logOf(stream));
  }

  #placesFor(host: string, stream: StreamName): readonly number[] {
    if (stream === CONTROL) return [this.#control.placeOf(HALT_KEY)].filter((seq) => seq > 0);
    const key = `${stream.name} ${host}`;
    const known = this.#places.get(key);
    if (known !== undefined) return known;
    const { census, ledger } = this.#replica;
    const places = stream === ITEMS ? census.marks : [];
    for (const [id, own] of census.sessionsIn(logOf(stream))) {
      const followed = stream === ITEMS ? ledger.sessions.get(id)?.followers.get(host) : undefined;
      const since = own.host === host ? 0 : followed;
      if (since === undefined || ledger.retired.has(id)) continue;
      for (const seq of own.places) if (seq >= since) places.push(seq);
    }
    this.#places.set(
      key,
      places.sort((a, b) => a - b),
    );
    return places;
  }

  #note(log: LogName, message: StoredMessage): void {
    if (this.#places.size === 0) return;
    if (message.subject.startsWith(MARK_PREFIX)) {
      this.#keepOnlyWhatIsLeft();
      for (const key of this.#places.keys())
        if (key.startsWith(`${log} `)) this.#add(key, message.seq);
      return;
    }
    const [, owner = "", id = ""] = message.subject.split(".", 3);
    const followers = log === "ITEMS" ? this.#replica.ledger.sessions.get(id)?.followers : null;
    const keys = [...new Set([owner, ...(followers?.keys() ?? [])])].map(
      (host) => `${log} ${host}`,
    );
    for (const key of keys.filter((one) => this.#places.has(one))) {
      this.#recent.set(`${log} ${message.seq}`, message);
      this.#add(key, message.seq);
    }
  }

  #add(key: string, seq: number): void {
    this.#places.get(key)?.push(seq);
    this.#news.emit(key);
  }

  /** After a mark, which lets messages go. */
  #keepOnlyWhatIsLeft(): void {
    const { census } = this.#replica;
    for (const log of LOG_NAMES) {
      const left = new Set(log === "ITEMS" ? census.marks : []);
      for (const { places } of census.sessionsIn(log).values())
        for (const seq of places) left.add(seq);
      for (const [key, places] of this.#places) {
        if (key.startsWith(`${log} `))
          this.#places.set(
            key,
            places.filter((seq) => left.has(seq)),
          );
      }
    }
  }

  #tellOfHalt(): void {
    for (const key of this.#news.eventNames()) {
      if (String(key).startsWith(`${CONTROL.name} `)) this.#news.emit(key);
    }
  }

  async #batchAt(host: string, stream: StreamName, seq: number): Promise<Batch> {
    const message = await this.#messageAt(stream, seq);
    if (message === null) return { seq, messages: [] };
    const mayLink = stream === ITEMS && /\.(dispatch|wait-[^.]*)$/.test(message.subject);
    return { seq, messages: [...(mayLink ? await this.#earlier(host, message) : []), message] };
  }

  /** The past of the sessions that this entry makes the host's concern. */
  async #earlier(host: string, { subject, seq }: StoredMessage): Promise<StoredMessage[]> {
    const { census, ledger } = this.#replica;
    const session = ledger.sessions.get(subject.split(".", 3)[2] ?? "");
    if (session === undefined) return [];
    const { joined, above } = newToHost(session, host, seq);
    const openings = above.map(({ first: { dispatch }, firstStoredAt: at }) => {
      return { subject: entrySubject(dispatch), seq: dispatch.seq, at, value: dispatch };
    });
    const places = joined
      .flatMap(({ id }) => census.sessionsIn("ITEMS").get(id)?.places ?? [])
      .filter((place) => place < seq);
    const keys = joined.map(({ id }) => ({ id, key: ledger.archived.get(id)?.group.key }));
    const archived = await archivedBefore(this.#bus, keys);
    const inLog = await Promise.all(places.map((place) => this.#messageAt(ITEMS, place)));
    return [...openings, ...archived, ...inLog]
      .flatMap((message) => (message?.subject.startsWith("item.") ? message : []))
      .sort((a, b) => a.seq - b.seq);
  }

  async #messageAt(stream: StreamName, seq: number): Promise<StoredMessage | null> {
    return this.#recent.get(`${stream.name} ${seq}`) ?? this.#bus.direct.messageAt(stream, seq);
  }
}

function logOf(stream: StreamName): LogName {
  return stream === ITEMS ? "ITEMS" : "WAKES";
}
