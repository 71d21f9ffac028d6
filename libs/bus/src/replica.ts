import { Ledger, type Session } from "@bestir/core";
import type { Logger } from "@bestir/host";
import { Entry, entrySubject, type SetAside, Wake, wakeSubject } from "@bestir/protocol";
import type { Bus } from "./connection.ts";
import { OnceLog } from "./once-log.ts";
import { ITEMS, WAKES } from "./stores.ts";

/** A service's live copy of the ledger, and its way to add to the two logs behind it. */
export class Replica {
  readonly ledger: Ledger = new Ledger();
  readonly #items: OnceLog<Entry>;
  readonly #wakes: OnceLog<Wake>;
  #onChange: (session: Session) => void = () => {};

  /** Replays both logs whole. Nothing may be decided on a part of them. */
  static async open(bus: Bus, log: Logger): Promise<Replica> {
    const replica = new Replica(bus, log);
    await replica.catchUp();
    return replica;
  }

  private constructor(bus: Bus, log: Logger) {
    this.#items = new OnceLog(bus, {
      stream: ITEMS,
      schema: Entry,
      subjectOf: entrySubject,
      apply: (entry, seq) => this.ledger.applyEntry(entry, seq) ?? this.#changed(entry.session),
      log,
    });
    this.#wakes = new OnceLog(bus, {
      stream: WAKES,
      schema: Wake,
      subjectOf: wakeSubject,
      apply: (wake) => this.ledger.applyWake(wake) ?? this.#changed(wake.session),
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

  /** False if a rival entry, or this same one, was there first. */
  append(entry: Entry): Promise<boolean> {
    return this.#items.append(entry);
  }

  /** The wake is its own dedup key. False if it had been minted, however long ago. */
  mint(wake: Wake): Promise<boolean> {
    return this.#wakes.append(wake);
  }

  #changed(id: string): null {
    const session = this.ledger.sessions.get(id);
    if (session !== undefined) this.#onChange(session);
    return null;
  }
}
