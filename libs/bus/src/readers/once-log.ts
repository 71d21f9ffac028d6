import type { EventEmitter } from "node:events";
import { REPEAT } from "@bestir/core";
import { firstIssue, newerFormatIn, type SetAside, Unavailable } from "@bestir/protocol";
import { type Logger, SerialQueues } from "@bestir/runtime";
import type * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { comparesAcrossSubjects } from "../connection/server-version.ts";
import { NeverStill } from "../stores/jetstream.ts";
import type { StoredMessage, StreamName } from "../stores/stores.ts";
import { Follower } from "./follower.ts";

const APPEND_TRIES_MAX = 5;
/** A write at the very end loses to any other, so it gets more. */
const APPEND_AT_END_TRIES_MAX = 50;

/** A prune that was cut short leaves thousands of entries that fit nothing until its mark is read. */
const WARNINGS_MAX = 20;

export interface OnceLogOptions<T> {
  readonly stream: StreamName;
  readonly schema: z.ZodType<T>;
  readonly subjectOf: (value: T) => string;
  /** What has to be over before the value can be applied, if anything. */
  readonly prepare?: (value: T) => Promise<unknown> | undefined;
  /** Takes each value in order. Returns why it cannot be used, or null. */
  readonly apply: (value: T, seq: number, storedAt: number) => string | null;
  /** Is given every message afterwards, whether it could be used or not. */
  readonly onMessage: (message: StoredMessage) => void;
  /** Shared by the services of a process, so that each learns of a write as soon as its writer does. */
  readonly neighbours: EventEmitter;
  /** Whether a value may be taken from its acknowledgement, which does not say when it was stored. */
  readonly needsNoTime: (value: T) => boolean;
  readonly log: Pick<Logger, "warn">;
}

/** A stream in which each subject is written once, by expected subject sequence. */
export class OnceLog<T> {
  /** By subject. A malformed message does not count as that subject's one write. */
  readonly #setAside = new Map<string, SetAside & { replaceable: boolean }>();
  /** The places of the messages on subjects that only the archive knew to be taken. */
  readonly #repeats = new Set<number>();
  readonly #turns = new SerialQueues();
  readonly #options: OnceLogOptions<T>;
  readonly #bus: Bus;
  readonly #follower: Promise<Follower>;
  readonly #topic: string;

  constructor(bus: Bus, options: OnceLogOptions<T>) {
    this.#options = options;
    this.#bus = bus;
    this.#follower = Follower.start(bus, options.stream, (message) => this.#receive(message));
    this.#topic = `${bus.nats.info?.server_id} ${options.stream.name}`;
    // A joined host's share has gaps, so it can never tell that a write is the next.
    if (!bus.isDirect) return;
    this.#follower.then(
      (follower) => {
        const offer = follower.offer.bind(follower);
        options.neighbours.on(this.#topic, offer);
        void bus.closed.then(() => options.neighbours.off(this.#topic, offer));
      },
      () => {},
    );
  }

  get setAside(): SetAside[] {
    return [...this.#setAside.values()].map(({ replaceable: _, ...message }) => message);
  }

  async catchUp(): Promise<void> {
    await (await this.#follower).catchUp();
  }

  /** Catches up, and gives the place of the last message that was ever stored. */
  async reachEnd(): Promise<number> {
    return (await this.#follower).reachEnd();
  }

  /**
   * True if this call stored the value, false if its subject was taken. Either way, what stands on
   * the subject has been applied by the time it returns.
   */
  async append(value: T): Promise<boolean> {
    const follower = await this.#follower;
    const subject = this.#options.subjectOf(value);
    let lastSubjectSequence = 0;
    for (let tries = 0; tries < APPEND_TRIES_MAX; tries++) {
      const ack = await this.#bus.stores.append(subject, value, lastSubjectSequence);
      if (ack !== null) this.#written(subject, ack, value);
      const seq = ack ?? (await follower.lastSeqOn(subject));
      await follower.reach(seq);

      const obstacle = this.#setAside.get(subject);
      // A cluster under contention can refuse a write although the subject is still free.
      if (seq !== 0 && obstacle?.seq !== seq) return ack !== null && !this.#repeats.has(seq);
      if (obstacle?.seq === seq && (ack !== null || !obstacle.replaceable)) {
        throw new Error(`${subject} cannot be used: ${obstacle.reason}`);
      }
      lastSubjectSequence = seq;
    }
    throw new Unavailable(`${subject} could not be written in ${APPEND_TRIES_MAX} tries`);
  }

  /**
   * Stores what `decide` gives, if anything, provided that nothing at all has been stored since what
   * it saw. Otherwise it is asked again. Calls take turns, so that they do not race each other.
   * With `rivals`, a pattern that its own subject fits, only those subjects count where the server
   * can tell, so that a busy log does not keep it waiting.
   */
  appendAtEnd(decide: () => Promise<T | null>, rivals?: string): Promise<void> {
    const { stream, subjectOf } = this.#options;
    const among = comparesAcrossSubjects(this.#bus.serverVersion) ? rivals : undefined;
    return this.#turns.run("", async () => {
      const follower = await this.#follower;
      for (let tries = 0; tries < APPEND_AT_END_TRIES_MAX; tries++) {
        const end = await (among === undefined ? follower.reachEnd() : follower.lastSeqOn(among));
        if (among !== undefined) await follower.reach(end);
        const value = await decide();
        if (value === null) return;
        const expect =
          among === undefined
            ? { lastSequence: end, lastSubjectSequence: 0 }
            : { lastSubjectSequence: end, lastSubjectSequenceSubject: among };
        const seq = await this.#bus.direct.appendIf(subjectOf(value), value, expect);
        if (seq === null) continue;
        this.#written(subjectOf(value), seq, value);
        return follower.reach(seq);
      }
      throw new NeverStill(`${stream.name} was never still for long enough`);
    });
  }

  /** Stops telling of the messages that were set aside on these subjects. */
  forgetSetAside(matches: (subject: string) => boolean): void {
    for (const subject of this.#setAside.keys())
      if (matches(subject)) this.#setAside.delete(subject);
  }

  #written(subject: string, seq: number, value: T): void {
    const { stream, neighbours, needsNoTime } = this.#options;
    this.#bus.meters?.count("messages_written_total", { stream: stream.name });
    if (needsNoTime(value)) neighbours.emit(this.#topic, { subject, seq, value });
  }

  #receive(message: StoredMessage): Promise<unknown> | undefined {
    const { schema, prepare, onMessage } = this.#options;
    const parsed = schema.safeParse(message.value);
    const needed = parsed.success ? prepare?.(parsed.data) : undefined;
    if (needed !== undefined) return needed;
    this.#use(message, parsed);
    onMessage(message);
    return undefined;
  }

  #use({ subject, seq, at, value }: StoredMessage, parsed: z.ZodSafeParseResult<T>): void {
    const { subjectOf, apply, stream, log } = this.#options;
    const newer = parsed.success ? null : newerFormatIn(value);
    let reason: string | null;
    if (newer !== null) reason = `it is ${newer}`;
    else if (value === undefined) reason = "it is not JSON";
    else if (!parsed.success) reason = firstIssue(parsed.error);
    else if (subjectOf(parsed.data) !== subject) reason = "it belongs on another subject";
    else reason = apply(parsed.data, seq, at);
    if (reason === REPEAT) this.#repeats.add(seq);
    if (reason === null || reason === REPEAT) return;

    const message = { stream: stream.name, seq, subject, reason };
    this.#setAside.set(subject, { ...message, replaceable: newer === null });
    if (this.#setAside.size <= WARNINGS_MAX) log.warn(message, "set aside a message");
  }
}
