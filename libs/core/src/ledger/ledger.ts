import {
  type AbortEntry,
  type AttemptEntry,
  type CheckEntry,
  type DenialEntry,
  type DispatchEntry,
  type DropEntry,
  type Entry,
  type EntryHeader,
  type ExitEntry,
  type FaultEntry,
  FORMAT_VERSION,
  type MissEntry,
  type OutcomeEntry,
  type ReceiptEntry,
  type ReportEntry,
  type SessionSpec,
  type SettleEntry,
  type VerdictEntry,
  type WaitEntry,
  type Wake,
} from "@bestir/protocol";
import { apply, newItem } from "./apply-entry.ts";
import { type Backlog, emptyBacklog, fileEntry, fileWake } from "./backlog.ts";

/** An entry with its place in the `ITEMS` stream, which is the only order that rules rely on. */
export type Placed<E> = E & { readonly seq: number };

export interface Item {
  readonly id: string;
  readonly dispatch: Placed<DispatchEntry>;
  /** Its place among the session's items, from 0. */
  readonly position: number;
  /** The session's item before it. */
  readonly previous: Item | null;
  readonly reports: Placed<ReportEntry>[];
  /** By the id of the report that each turns down. */
  readonly verdicts: Map<string, Placed<VerdictEntry>>;
  /** By the id of a `done`: how the checks last stood for it. */
  readonly rounds: Map<string, Placed<CheckEntry>>;
  /** The ids of the `blocked` reports that were lifted without a message. */
  readonly unblocked: Set<string>;
  readonly denials: DenialEntry[];
  stalls: number;
  outcome: Placed<OutcomeEntry> | null;
}

export interface Attempt {
  readonly entry: Placed<AttemptEntry>;
  /** Null while the attempt is open. */
  result: Placed<ReceiptEntry | MissEntry> | null;
  answeredAt: number | null;
}

/** One process of a session, from the cold attempt that was to start it. */
export interface Launch {
  readonly terminal: string;
  readonly attempt: Attempt;
  pid: number | null;
  stalled: boolean;
  exit: Placed<ExitEntry> | null;
}

/** How the delivery of one item, wake or nudge has gone. */
export interface Delivery {
  attempt: Attempt | null;
  /** Attempts that really were made, and missed. */
  misses: number;
  drop: DropEntry | null;
}

export interface Wait {
  readonly entry: Placed<WaitEntry>;
  /** The session that it is for, if it is for one. */
  readonly target: Session | null;
  settle: SettleEntry | null;
}

export interface Session {
  readonly id: string;
  readonly host: string;
  readonly spec: SessionSpec;
  readonly first: Item;
  /** In the order of dispatch, starting with `first`. */
  readonly items: Item[];
  readonly itemsById: Map<string, Item>;
  readonly parent: Session | null;
  readonly children: Session[];
  /** By source, in the order of minting. */
  readonly wakes: Map<string, Wake>;
  readonly wakesById: Map<string, Wake>;
  readonly backlog: Backlog;
  /** By the id of the message. */
  readonly deliveries: Map<string, Delivery>;
  readonly attempts: Attempt[];
  readonly waits: Wait[];
  /** The ids of the entries that a person took out of the inbox. */
  readonly dismissed: Set<string>;
  /** The latest of each. */
  wake: Wake | null;
  launch: Launch | null;
  abort: Placed<AbortEntry> | null;
  receipt: Placed<ReceiptEntry> | null;
  conversation: string | null;
  /** The fault of the model's service that nothing has come after. */
  fault: Placed<FaultEntry> | null;
  /** How many faults there have been in all, and since the model last answered. */
  readonly faults: { total: number; inARow: number };
  /** The session that was dispatched to take its place. */
  successor: Session | null;
  /** What the processes of every attempt up to this number left running has been ended. */
  sweptThrough: number;
  /** Every attempt up to this number that was recorded has been answered. */
  answeredThrough: number;
  /** The place of its latest accepted `done --detach`, or 0. */
  detachedBefore: number;
  /** Rises with each change, so that a reader can tell whether what it saw still holds. */
  revision: number;
  /** The place of its latest entry. Unlike `revision`, it does not move for a wake. */
  seq: number;
}

/**
 * All that the `ITEMS` and `WAKES` streams say, arranged by session. It is a function of the two
 * logs alone: whoever replays them, however the two interleave, ends with the same ledger.
 */
export class Ledger {
  readonly sessions: Map<string, Session> = new Map();
  /** Every wake, in the order of minting. */
  readonly wakes: Wake[] = [];
  /** The ids of the sessions that have been pruned. Whatever names one counts for nothing. */
  readonly retired: Set<string> = new Set();
  /** Apart from the sessions, because a wake can be read before its session's dispatch. */
  readonly #wakesBySession = new Map<string, Map<string, Wake>>();

  /** Returns why the entry fits nothing that came before it, or null once it is applied. */
  applyEntry(entry: Entry, seq: number): string | null {
    if (this.retiredIn(entry) !== null) return null;
    const session = this.sessions.get(entry.session);
    if (session === undefined) {
      if (entry.type !== "dispatch" || entry.spec === undefined) return "no such session";
      this.#open({ ...entry, seq }, entry.spec);
      return null;
    }
    if (entry.host !== session.host) return "the session belongs to another host";
    const placed = { ...entry, seq };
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

  applyWake(wake: Wake): string | null {
    if (this.retired.has(wake.session)) return null;
    const wakes = this.#wakesOf(wake.host, wake.session);
    if (wakes.has(wake.source)) return "its source has woken this session already";
    wakes.set(wake.source, wake);
    this.wakes.push(wake);
    const session = this.sessions.get(wake.session);
    if (session?.wakes !== wakes) return null;
    this.#takeIn(session, wake);
    session.revision++;
    return null;
  }

  /** Forgets whole trees, all but their ids. */
  retire(ids: readonly string[]): void {
    for (const id of ids) {
      this.retired.add(id);
      this.sessions.delete(id);
    }
    let kept = 0;
    for (const wake of this.wakes) {
      if (!this.retired.has(wake.session)) this.wakes[kept++] = wake;
    }
    this.wakes.length = kept;
    for (const key of this.#wakesBySession.keys()) {
      if (this.retired.has(key.slice(key.indexOf(".") + 1))) this.#wakesBySession.delete(key);
    }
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

  parentOf(session: Session): Session | null {
    return session.spec.parent === null ? null : (this.sessions.get(session.spec.parent) ?? null);
  }

  #open(dispatch: Placed<DispatchEntry>, spec: SessionSpec): void {
    const first = newItem(dispatch, null);
    // Only an earlier session can be a parent, so the sessions always form trees.
    const parent = spec.parent === null ? undefined : this.sessions.get(spec.parent);
    const session: Session = {
      id: dispatch.session,
      host: dispatch.host,
      spec: { ...spec, parent: parent?.id ?? null },
      first,
      items: [first],
      itemsById: new Map([[first.id, first]]),
      parent: parent ?? null,
      children: [],
      wakes: this.#wakesOf(dispatch.host, dispatch.session),
      wakesById: new Map(),
      backlog: emptyBacklog(),
      deliveries: new Map(),
      attempts: [],
      waits: [],
      dismissed: new Set(),
      wake: null,
      launch: null,
      abort: null,
      receipt: null,
      conversation: spec.adopts?.conversation ?? null,
      fault: null,
      faults: { total: 0, inARow: 0 },
      successor: null,
      sweptThrough: 0,
      answeredThrough: 0,
      detachedBefore: 0,
      revision: 0,
      seq: dispatch.seq,
    };
    parent?.children.push(session);
    const predecessor = this.sessions.get(spec.supersedes ?? "");
    if (predecessor !== undefined) predecessor.successor = session;
    this.sessions.set(session.id, session);
    fileEntry(session, first, dispatch);
    for (const wake of session.wakes.values()) this.#takeIn(session, wake);
  }

  #takeIn(session: Session, wake: Wake): void {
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

/** The start of an entry about one item, or by default about the session as a whole. */
export function headerFor(session: Session, at: number, item: Item = session.first): EntryHeader {
  return { v: FORMAT_VERSION, host: session.host, session: session.id, item: item.id, at };
}
