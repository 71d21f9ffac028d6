import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import {
  archivedGroups,
  Ledger,
  NotInMemory,
  prunedRefusal,
  resolveSession,
  type Session,
} from "@bestir/core";
import {
  ArchiveMark,
  archiveMarkSubject,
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
import { ARCHIVE, ITEMS, type StoredMessage, WAKES } from "../stores/stores.ts";
import { Census, type LogEnds, type LogName, sessionsOf } from "../upkeep/census.ts";
import { lossRefusal } from "../upkeep/integrity.ts";
import { type Checkpoint, readManifest } from "../upkeep/manifest.ts";
import { makeRoom } from "../upkeep/provision.ts";
import { OnceLog } from "./once-log.ts";
import { Recall } from "./recall.ts";

const Logged = z.discriminatedUnion("type", [...Entry.options, Retirement, ArchiveMark]);
type Logged = z.infer<typeof Logged>;
type Mark = Retirement | ArchiveMark;

/** Other writers may use up the room that was made for a mark. */
const ROOM_TRIES_MAX = 5;

/** How many entries a replica has to replay, at most. */
export function entriesToReplay(bus: Bus): Promise<number> {
  return bus.stores.sizeOf(ITEMS);
}

function isMark(value: Logged): value is Mark {
  return value.type === "retirement" || value.type === "archive";
}

function subjectOf(value: Logged): string {
  if (!isMark(value)) return entrySubject(value);
  return value.type === "archive" ? archiveMarkSubject(value.id) : retirementSubject(value.id);
}

/** A service's live copy of the ledger, and its way to add to the two logs behind it. */
export class Replica {
  readonly ledger: Ledger;
  /** Where each message that has been read lies. It is for this library's other files. */
  readonly census: Census = new Census();
  readonly #bus: Bus;
  readonly #recall: Recall;
  readonly #items: OnceLog<Logged>;
  readonly #wakes: OnceLog<Wake>;
  readonly #onMessage: ((log: LogName, message: StoredMessage) => void)[] = [];
  #onChange: (session: Session) => void = () => {};
  #onRetire: () => void = () => {};

  /**
   * Replays both logs whole, and unless they are known to be `damaged`, refuses if anything is
   * missing: nothing may be decided on a part of them. With `oneClock`, times from a host whose
   * clock is out are put right. A runner needs its own as it wrote them.
   */
  static async open(
    bus: Bus,
    log: Pick<Logger, "warn">,
    { oneClock = false, damaged = false, neighbours = new EventEmitter() } = {},
  ): Promise<Replica> {
    const replica = new Replica(bus, log, oneClock, neighbours);
    await replica.catchUp();
    // A joined host reads through a wake-router, which has checked already.
    if (damaged || !bus.isDirect) return replica;
    const [store] = await replica.lostLogs();
    if (store !== undefined) throw lossRefusal({ store, isGone: false });
    if (await replica.#isArchiveShort()) throw lossRefusal({ store: ARCHIVE.name, isGone: false });
    return replica;
  }

  private constructor(
    bus: Bus,
    log: Pick<Logger, "warn">,
    oneClock: boolean,
    neighbours: EventEmitter,
  ) {
    this.#bus = bus;
    this.ledger = new Ledger({ oneClock });
    this.#recall = new Recall(bus, this.ledger);
    this.#items = new OnceLog(bus, {
      stream: ITEMS,
      schema: Logged,
      subjectOf,
      prepare: (value) => (isMark(value) ? undefined : this.#recall.before(value)),
      apply: (value, seq, at) =>
        isMark(value) ? this.#applyMark(value) : this.#applyEntry(value, seq, at),
      onMessage: (message) => this.#count("ITEMS", message),
      neighbours,
      // A session's clock is set by its first entry, and a loss is judged by a mark's time.
      needsNoTime: (value) => !isMark(value) && !(value.type === "dispatch" && value.spec),
      log,
    });
    this.#wakes = new OnceLog(bus, {
      stream: WAKES,
      schema: Wake,
      subjectOf: wakeSubject,
      apply: (wake, seq) => this.ledger.applyWake(wake, seq) ?? this.#changed(wake.session),
      onMessage: (message) => this.#count("WAKES", message),
      neighbours,
      needsNoTime: () => true,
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

  /** The same, for one log. */
  catchUpWith(log: LogName): Promise<void> {
    return (log === "ITEMS" ? this.#items : this.#wakes).catchUp();
  }

  /** Runs `work`, and again from its start each time that it turns out to need an archived session. */
  recalling<T>(work: () => T | Promise<T>): Promise<T> {
    return this.#recall.during(work);
  }

  /** The session, from the archive if need be. */
  find(id: string): Promise<Session | undefined> {
    return this.recalling(() => this.ledger.find(id));
  }

  /** The session that an ID stands for, by every write that was acknowledged before this call. */
  async resolve(reference: string, caller: string | null): Promise<Session> {
    await this.catchUp();
    return resolveSession(this.ledger, reference, caller);
  }

  /** The logs that lack a message which no mark accounts for. */
  async lostLogs(): Promise<LogName[]> {
    const stored = async (): Promise<Checkpoint | undefined> =>
      (await readManifest(this.#bus))?.manifest.checkpoint;
    for (;;) {
      const checkpoint = await stored();
      const lost = this.census.lost(await this.#reachEnds(), checkpoint);
      // A purge that began meanwhile has stored another checkpoint first.
      if (lost.length === 0 || isDeepStrictEqual(await stored(), checkpoint)) return lost;
    }
  }

  /** What the logs hold now, but for what has been retired or archived. */
  async checkpoint(): Promise<Checkpoint> {
    return this.census.checkpoint(await this.#reachEnds());
  }

  /** Calls `onMessage` for each new message of either log, once it is in the ledger. */
  watchLogs(onMessage: (log: LogName, message: StoredMessage) => void): void {
    this.#onMessage.push(onMessage);
  }

  /** Calls `onRetire` now, and again after each retirement mark. */
  watchRetirements(onRetire: () => void): void {
    this.#onRetire = onRetire;
    onRetire();
  }

  /** False if a rival entry, or this same one, was there first. Refused for a pruned session. */
  async append(entry: Entry): Promise<boolean> {
    const before = this.#sessionFor(entry);
    const stored = await this.#items.append(entry);
    // It may have landed just behind a mark. Then it counts for nothing, or has reopened the session,
    // and what its writer has hold of is no longer the ledger's.
    const after = this.#sessionFor(entry);
    if (before !== undefined && after !== before) throw new NotInMemory(entry.session);
    return stored;
  }

  /**
   * Stores the dispatch that `decide` gives, if any, with no other between what it saw and this one.
   * That makes a limit hold among several wake-routers. It may be asked more than once.
   */
  appendAsNextDispatch(decide: () => Promise<DispatchEntry | null>): Promise<void> {
    return this.#items.appendAtEnd(async () => {
      const entry = await decide();
      if (entry !== null) this.#sessionFor(entry);
      return entry;
    }, "item.*.*.*.dispatch");
  }

  /** Stores the mark that `decide` gives, with no entry between what it saw and the mark. */
  async mark(decide: () => Mark | null): Promise<void> {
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

  /** Whether the archive has fewer messages than its marks say, or lacks a group that the log goes on with. */
  async #isArchiveShort(): Promise<boolean> {
    for (;;) {
      const { lastMark } = this.census;
      const groups = archivedGroups(this.ledger);
      if (groups.length === 0) return false;
      const isWhole =
        !groups.some((group) => this.#recall.hasLost(group)) &&
        (await this.#bus.stores.sizeOf(ARCHIVE)) >=
          groups.reduce((sum, { parts }) => sum + parts, 0);
      if (isWhole) return false;
      // A later mark may have let some go.
      await this.catchUp();
      if (this.census.lastMark === lastMark) return true;
    }
  }

  #count(log: LogName, message: StoredMessage): void {
    this.census.add(log, message);
    for (const onMessage of this.#onMessage) onMessage(log, message);
  }

  /** Throws if the session that the entry is about has been pruned, or is not in memory. */
  #sessionFor(entry: Entry): Session | undefined {
    const pruned = this.ledger.retiredIn(entry);
    if (pruned !== null) throw prunedRefusal(pruned);
    return this.ledger.find(entry.session);
  }

  #applyEntry(entry: Entry, seq: number, at: number): string | null {
    // A joined host may be sent the past of another host's session more than once.
    if (seq <= (this.ledger.sessions.get(entry.session)?.seq ?? 0)) return null;
    return this.ledger.applyEntry(entry, seq, at) ?? this.#changed(entry.session);
  }

  #applyMark(mark: Mark): null {
    if (mark.type === "archive") this.ledger.archive(mark);
    else this.ledger.retire(mark.sessions);
    // What an unfinished purge leaves of a session fits nothing, and is no fault.
    const gone = new Set(sessionsOf(mark));
    this.#items.forgetSetAside((subject) => gone.has(subject.split(".")[2] ?? ""));
    if (mark.type === "retirement") this.#onRetire();
    return null;
  }

  #changed(id: string): null {
    const session = this.ledger.sessions.get(id);
    if (session !== undefined) this.#onChange(session);
    return null;
  }
}
