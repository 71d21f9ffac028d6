import type { DispatchEntry, Entry, SessionSpec, Wake } from "@bestir/protocol";
import { apply, newItem } from "./apply-entry.ts";
import { emptyBacklog, fileEntry, fileWake } from "./backlog.ts";
import { broughtConversation, type Placed, type Session } from "./state.ts";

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
      dependencies: (spec.after ?? [])
        .flatMap((id) => this.sessions.get(id) ?? [])
        .map((earlier) => ({ session: earlier, from: earlier.items.length - 1 })),
      dependents: [],
      wakes: this.#wakesOf(dispatch.host, dispatch.session),
      wakesById: new Map(),
      backlog: emptyBacklog(),
      deliveries: new Map(),
      attempts: [],
      waits: [],
      messages: [],
      approvals: [],
      waiters: new Set(),
      dismissed: new Set(),
      wake: null,
      launch: null,
      abort: null,
      receipt: null,
      conversation: broughtConversation(spec),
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
    session.dependents.push(...(predecessor?.dependents ?? []));
    for (const dependency of session.dependencies) {
      for (let one: Session | null = dependency.session; one !== null; one = one.successor) {
        one.dependents.push(session);
      }
    }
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
