import {
  type ArchiveMark,
  type Entry,
  entrySubject,
  type SessionSpec,
  type Wake,
} from "@bestir/protocol";
import { onCentreClock } from "../hosts/clock.ts";
import { apply } from "./apply-entry.ts";
import {
  type Archived,
  type Group,
  groupsOf,
  isInMemory,
  NotInMemory,
  namedIn,
  REPEAT,
} from "./archived.ts";
import { fileEntry, fileWake } from "./backlog.ts";
import { followOpened } from "./followers.ts";
import { Item, type Placed, Session } from "./state.ts";

/** A value as a log had it: with its place there, and when it was stored on the bus's clock. */
export interface Logged<T> {
  readonly value: T;
  readonly seq: number;
  readonly at: number;
}

/**
 * All that the `ITEMS` and `WAKES` streams say, arranged by session. It is a function of the two
 * logs alone: whoever replays them, however the two interleave, ends with the same ledger.
 */
export class Ledger {
  /** Those that are in memory, which every session with anything left to do is. */
  readonly sessions: Map<string, Session> = new Map();
  /** Their wakes, in the order of minting. */
  readonly wakes: Wake[] = [];
  /** The sessions whose past is in the archive, whether they are in memory or not. */
  readonly archived: Map<string, Archived> = new Map();
  /** The ids of the sessions that have been pruned. Whatever names one counts for nothing. */
  readonly retired: Set<string> = new Set();
  /** Apart from the sessions, because a wake can be read before its session's dispatch. */
  readonly #wakesBySession = new Map<string, Map<string, Wake>>();
  readonly #wakePlaces = new WeakMap<Wake, number>();
  /** By the id of a session that is not known, its successor's. A joined host may learn of it later. */
  readonly #earlySuccessors = new Map<string, string>();
  readonly #oneClock: boolean;

  /** With `oneClock`, times from a host whose clock is out are put right. */
  constructor({ oneClock = false } = {}) {
    this.#oneClock = oneClock;
  }

  /** Like `sessions.get`, but it throws `NotInMemory` for a session that is only in the archive. */
  find(id: string): Session | undefined {
    const session = this.sessions.get(id);
    if (session === undefined && this.archived.has(id)) throw new NotInMemory(id);
    return session;
  }

  /** Whether the id has ever been a session's. */
  knows(id: string): boolean {
    return this.sessions.has(id) || this.archived.has(id) || this.retired.has(id);
  }

  /** Where a wake of the ledger was stored in `WAKES`. */
  placeOf(wake: Wake): number {
    return this.#wakePlaces.get(wake) ?? 0;
  }

  /** Notes that the log goes on with what the entry names. Gives the groups to `restore` before it. */
  reopenFor(entry: Entry): Group[] {
    if (this.archived.size === 0) return [];
    const groups = namedIn(entry).flatMap((id) => this.archived.get(id)?.group ?? []);
    for (const group of groups) group.isReopened = true;
    return [...new Set(groups)].filter((group) => !isInMemory(group));
  }

  /** Returns why the entry fits nothing that came before it, or null once it is applied. */
  applyEntry(entry: Entry, seq: number, storedAt: number = entry.at): string | null {
    if (this.retiredIn(entry) !== null) return null;
    const subjects = this.archived.get(entry.session)?.group.subjects;
    if (subjects === null) return "the archive has lost its session";
    if (subjects?.has(entrySubject(entry))) return REPEAT;
    const session = this.sessions.get(entry.session);
    if (session === undefined) {
      if (entry.type !== "dispatch" || entry.spec === undefined) return "no such session";
      this.#open({ ...entry, seq }, entry.spec, storedAt);
      return null;
    }
    if (entry.host !== session.host) return "the session belongs to another host";
    const began = { at: session.first.dispatch.at, storedAt: session.firstStoredAt };
    const placed = { ...(this.#oneClock ? onCentreClock(entry, storedAt, began) : entry), seq };
    session.storedAt = storedAt;
    const misfit = apply(this.sessions, session, placed);
    if (misfit !== null) return misfit;
    fileEntry(session, session.itemsById.get(entry.item) ?? session.first, placed);
    if (entry.type === "attempt" || entry.type === "receipt") {
      for (const id of session.attempts[entry.attempt - 1]?.entry.messages ?? []) {
        const wake = session.wakesById.get(id);
        if (wake !== undefined) fileWake(session, wake, this.sessions.get(wake.about.id));
      }
    }
    session.seq = seq;
    session.revision++;
    return null;
  }

  applyWake(wake: Wake, seq: number = 0): string | null {
    return this.#isInArchive(wake, seq) ? null : this.#addWake(wake, seq);
  }

  /** Forgets whole trees, all but their ids. */
  retire(ids: readonly string[]): void {
    for (const id of ids) {
      this.retired.add(id);
      this.sessions.delete(id);
      this.archived.delete(id);
    }
    this.#dropWakes((wake) => this.retired.has(wake.session));
  }

  /** Forgets the sessions that the mark names, all but their rows. */
  archive(mark: ArchiveMark): void {
    for (const group of groupsOf(mark)) {
      for (const row of group.sessions.filter(({ id }) => !this.retired.has(id))) {
        this.archived.set(row.id, { row, group });
        this.sessions.delete(row.id);
      }
    }
    this.#dropArchivedWakes();
  }

  /** Brings a group's sessions back, from all that the archive has of it. */
  restore(group: Group, entries: readonly Logged<Entry>[], wakes: readonly Logged<Wake>[]): void {
    if (isInMemory(group)) return;
    const isOwn = ({ session }: Entry | Wake): boolean =>
      this.archived.get(session)?.group === group;
    // The wakes that the log has had since were minted after these, though they were read first.
    const later = this.#dropWakes(isOwn);
    for (const { value, seq } of wakes) if (isOwn(value)) this.#addWake(value, seq);
    for (const wake of later) this.#addWake(wake, this.placeOf(wake));
    this.wakes.sort((a, b) => this.placeOf(a) - this.placeOf(b));

    const subjects = new Set<string>();
    group.subjects = subjects;
    for (const { value, seq, at } of entries) {
      if (!isOwn(value)) continue;
      this.applyEntry(value, seq, at);
      subjects.add(entrySubject(value));
    }
  }

  /** Undoes `restore`, unless the group has been reopened. */
  forget(group: Group): void {
    if (group.isReopened) return;
    group.subjects = null;
    for (const { id } of group.sessions) {
      if (this.archived.get(id)?.group === group) this.sessions.delete(id);
    }
    this.#dropArchivedWakes();
  }

  /** The pruned session that an entry is about or depends on, if there is one. */
  retiredIn(entry: Entry): string | null {
    const named = [
      entry.session,
      entry.type === "dispatch" && entry.spec?.parent,
      entry.type === "wait" && entry.on.kind === "session" && entry.on.id,
    ];
    return named.find((id) => id && this.retired.has(id)) || null;
  }

  #open(dispatch: Placed<"dispatch">, spec: SessionSpec, storedAt: number): void {
    const first = new Item(dispatch, null);
    // Only an earlier session can be a parent, so the sessions always form trees.
    const parent = this.sessions.get(spec.parent ?? "") ?? null;
    const wakes = this.#wakesOf(dispatch.host, dispatch.session);
    const session = new Session(first, spec, parent, wakes, storedAt);
    session.successor = this.sessions.get(this.#earlySuccessors.get(session.id) ?? "") ?? null;
    parent?.children.push(session);
    const predecessor = this.sessions.get(spec.supersedes ?? "");
    if (predecessor !== undefined) predecessor.successor = session;
    else if (spec.supersedes !== undefined) this.#earlySuccessors.set(spec.supersedes, session.id);
    session.dependents.push(...(predecessor?.dependents ?? []));
    for (const earlier of (spec.after ?? []).flatMap((id) => this.sessions.get(id) ?? [])) {
      session.dependencies.push({ session: earlier, from: earlier.items.length - 1 });
      for (let one: Session | null = earlier; one !== null; one = one.successor) {
        one.dependents.push(session);
      }
    }
    this.sessions.set(session.id, session);
    followOpened(session, predecessor);
    fileEntry(session, first, dispatch);
    for (const wake of session.wakes.values()) this.#takeIn(session, wake);
  }

  #isInArchive({ session }: Wake, seq: number): boolean {
    return seq <= (this.archived.get(session)?.group.wakesThrough ?? -1);
  }

  #addWake(wake: Wake, seq: number): string | null {
    if (this.retired.has(wake.session)) return null;
    const wakes = this.#wakesOf(wake.host, wake.session);
    const earlier = wakes.get(wake.source);
    if (earlier !== undefined) {
      const isRepeat = this.#isInArchive(earlier, this.placeOf(earlier));
      return isRepeat ? REPEAT : "its source has woken this session already";
    }
    wakes.set(wake.source, wake);
    this.wakes.push(wake);
    this.#wakePlaces.set(wake, seq);
    const session = this.sessions.get(wake.session);
    if (session?.wakes !== wakes) return null;
    this.#takeIn(session, wake);
    return null;
  }

  #dropArchivedWakes(): void {
    this.#dropWakes(
      (wake) => !this.sessions.has(wake.session) && this.#isInArchive(wake, this.placeOf(wake)),
    );
  }

  /** Only for sessions that are not in memory. Gives those that it took out. */
  #dropWakes(isMeant: (wake: Wake) => boolean): Wake[] {
    const dropped = this.wakes.filter(isMeant);
    let kept = 0;
    for (const wake of this.wakes) if (!isMeant(wake)) this.wakes[kept++] = wake;
    this.wakes.length = kept;
    this.#regroupWaitingWakes();
    return dropped;
  }

  /** In new maps, so that whoever still has hold of a forgotten session finds it as it was. */
  #regroupWaitingWakes(): void {
    for (const key of this.#wakesBySession.keys()) {
      if (!this.sessions.has(key.slice(key.indexOf(".") + 1))) this.#wakesBySession.delete(key);
    }
    for (const wake of this.wakes.filter(({ session }) => !this.sessions.has(session))) {
      this.#wakesOf(wake.host, wake.session).set(wake.source, wake);
    }
  }

  #takeIn(session: Session, wake: Wake): void {
    session.revision++;
    session.wake = wake;
    session.wakesById.set(wake.id, wake);
    fileWake(session, wake, this.sessions.get(wake.about.id));
  }

  #wakesOf(host: string, session: string): Map<string, Wake> {
    const key = `${host}.${session}`;
    const wakes = this.#wakesBySession.get(key) ?? new Map<string, Wake>();
    this.#wakesBySession.set(key, wakes);
    return wakes;
  }
}
