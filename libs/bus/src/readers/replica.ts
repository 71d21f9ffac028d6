import { isDeepStrictEqual } from "node:util";
import { Ledger, type Moment, onCentreClock, prunedRefusal, type Session } from "@bestir/core";
import {
  type DispatchEntry,
  Entry,
  entrySubject,
  Retirement,
  retirementSubject,
  type SetAside,
  Wake,
  wakeSubject,
} from "@bestir/protocol";
import type { Logger } from "@bestir/runtime";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { LogFull } from "../stores/jetstream.ts";
import { ITEMS, type StoredMessage, WAKES } from "../stores/stores.ts";
import { Census, type LogEnds, type LogName } from "../upkeep/census.ts";
import { lossRefusal } from "../upkeep/integrity.ts";
import { type Checkpoint, readManifest } from "../upkeep/manifest.ts";
import { makeRoom } from "../upkeep/provision.ts";
import { OnceLog } from "./once-log.ts";

const Logged = z.discriminatedUnion("type", [...Entry.options, Retirement]);
type Logged = z.infer<typeof Logged>;

/** Other writers may use up the room that was made for a mark. */
const ROOM_TRIES_MAX = 5;

/** How many entries a replica has to replay, at most. */
export function entriesToReplay(bus: Bus): Promise<number> {
  return bus.stores.sizeOf(ITEMS);
}

/** A service's live copy of the ledger, and its way to add to the two logs behind it. */
export class Replica {
  readonly ledger: Ledger = new Ledger();
  readonly #bus: Bus;
  readonly #census = new Census();
  readonly #items: OnceLog<Logged>;
  readonly #wakes: OnceLog<Wake>;
  readonly #storedAt = new WeakMap<Session, number>();
  readonly #began: WeakMap<Session, Moment> | null;
  readonly #wakePlaces = new WeakMap<Wake, number>();
  #onChange: (session: Session) => void = () => {};
  #onRetire: () => void = () => {};
  #onMessage: () => void = () => {};

  /**
   * Replays both logs whole, and unless they are known to be `damaged`, refuses if anything is
   * missing: nothing may be decided on a part of them. With `oneClock`, times from a host whose
   * clock is out are put right. A runner needs its own as it wrote them.
   */
  static async open(
    bus: Bus,
    log: Pick<Logger, "warn">,
    { oneClock = false, damaged = false } = {},
  ): Promise<Replica> {
    const replica = new Replica(bus, log, oneClock);
    await replica.catchUp();
    // A joined host reads through a wake-router, which has checked already.
    const [store] = damaged || !bus.isDirect ? [] : await replica.lostLogs();
    if (store !== undefined) throw lossRefusal({ store, isGone: false });
    return replica;
  }

  private constructor(bus: Bus, log: Pick<Logger, "warn">, oneClock: boolean) {
    this.#bus = bus;
    this.#began = oneClock ? new WeakMap() : null;
    this.#items = new OnceLog(bus, {
      stream: ITEMS,
      schema: Logged,
      subjectOf: (value) =>
        value.type === "retirement" ? retirementSubject(value.id) : entrySubject(value),
      apply: (value, seq, at) =>
        value.type === "retirement" ? this.#forget(value) : this.#applyEntry(value, seq, at),
      onMessage: (message) => this.#count("ITEMS", message),
      log,
    });
    this.#wakes = new OnceLog(bus, {
      stream: WAKES,
      schema: Wake,
      subjectOf: wakeSubject,
      apply: (wake, seq) => {
        this.#wakePlaces.set(wake, seq);
        return this.ledger.applyWake(wake) ?? this.#changed(wake.session);
      },
      onMessage: (message) => this.#count("WAKES", message),
      log,
    });
  }

  get setAside(): SetAside[] {
    return [...this.#items.setAside, ...this.#wakes.setAside];
  }

  /** Calls `onChange` for every session now, and for each one again whenever it changes. */
  watch(onChange: (session: Session) => void): void {
    this.#onChange = onChange;
    for (const session of this.ledger.sessions.values()) onChange(session);
  }

  /** Afterwards the ledger holds every write that was acknowledged before this call. */
  async catchUp(): Promise<void> {
    await Promise.all([this.#items.catchUp(), this.#wakes.catchUp()]);
  }

  /** The logs that lack a message which no prune accounts for. */
  async lostLogs(): Promise<LogName[]> {
    const stored = async (): Promise<Checkpoint | undefined> =>
      (await readManifest(this.#bus))?.manifest.checkpoint;
    for (;;) {
      const checkpoint = await stored();
      const lost = this.#census.lost(await this.#reachEnds(), checkpoint);
      // A prune that began meanwhile has stored another checkpoint first.
      if (lost.length === 0 || isDeepStrictEqual(await stored(), checkpoint)) return lost;
    }
  }

  /** What the logs hold now, but for the sessions that have been retired. */
  async checkpoint(): Promise<Checkpoint> {
    return this.#census.checkpoint(await this.#reachEnds());
  }

  /** The sessions that a checkpoint has left out, and that may so be purged. */
  retiredBy({ mark }: Checkpoint): string[] {
    return this.#census.retired(mark);
  }

  /** Calls `onMessage` for each new message of either log. */
  watchLogs(onMessage: () => void): void {
    this.#onMessage = onMessage;
  }

  /** Calls `onRetire` now, and again after each retirement mark. */
  watchRetirements(onRetire: () => void): void {
    this.#onRetire = onRetire;
    onRetire();
  }

  /** When the session's latest entry was stored, on the bus's clock. */
  lastStoredAt(session: Session): number {
    return this.#storedAt.get(session) ?? Infinity;
  }

  /** Where a wake of the ledger lies in `WAKES`. */
  placeOf(wake: Wake): number {
    return this.#wakePlaces.get(wake) ?? 0;
  }

  /** False if a rival entry, or this same one, was there first. Refused for a pruned session. */
  async append(entry: Entry): Promise<boolean> {
    this.#refuseIfPruned(entry);
    const stored = await this.#items.append(entry);
    // It may have landed just behind a mark, where it counts for nothing.
    this.#refuseIfPruned(entry);
    return stored;
  }

  /**
   * Stores the dispatch that `decide` gives, if any, with no other between what it saw and this one.
   * That makes a limit hold among several wake-routers. It may be asked more than once.
   */
  appendAsNextDispatch(decide: () => Promise<DispatchEntry | null>): Promise<void> {
    return this.#items.appendAtEnd(async () => {
      const entry = await decide();
      if (entry !== null) this.#refuseIfPruned(entry);
      return entry;
    }, "item.*.*.*.dispatch");
  }

  /** Stores the mark that `decide` gives, with no entry between what it saw and the mark. */
  async retire(decide: () => Retirement | null): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#items.appendAtEnd(async () => decide());
      } catch (error) {
        if (!(error instanceof LogFull) || tries === ROOM_TRIES_MAX) throw error;
        await makeRoom(this.#bus, ITEMS);
      }
    }
  }

  /** The wake is its own dedup key. False if it had been minted, however long ago. */
  async mint(wake: Wake): Promise<boolean> {
    return !this.ledger.retired.has(wake.session) && this.#wakes.append(wake);
  }

  /** `ITEMS` comes last, so that the mark of any wake that was purged unread has been read. */
  async #reachEnds(): Promise<LogEnds> {
    return { WAKES: await this.#wakes.reachEnd(), ITEMS: await this.#items.reachEnd() };
  }

  #count(log: LogName, message: StoredMessage): void {
    this.#census.add(log, message);
    this.#onMessage();
  }

  #refuseIfPruned(entry: Entry): void {
    const pruned = this.ledger.retiredIn(entry);
    if (pruned !== null) throw prunedRefusal(pruned);
  }

  #applyEntry(entry: Entry, seq: number, at: number): string | null {
    const known = this.ledger.sessions.get(entry.session);
    const began = known && this.#began?.get(known);
    const misfit = this.ledger.applyEntry(began ? onCentreClock(entry, at, began) : entry, seq);
    const session = this.ledger.sessions.get(entry.session);
    if (session !== undefined) this.#storedAt.set(session, at);
    if (session && !known) this.#began?.set(session, { at: entry.at, storedAt: at });
    return misfit ?? this.#changed(entry.session);
  }

  #forget({ sessions }: Retirement): null {
    this.ledger.retire(sessions);
    // What an unfinished purge leaves of a session fits nothing, and is no fault.
    this.#items.forgetSetAside((subject) => this.ledger.retired.has(subject.split(".")[2] ?? ""));
    this.#onRetire();
    return null;
  }

  #changed(id: string): null {
    const session = this.ledger.sessions.get(id);
    if (session !== undefined) this.#onChange(session);
    return null;
  }
}
