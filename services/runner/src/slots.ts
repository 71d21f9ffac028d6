import { admitted, type Session, type Slot, slotOf } from "@bestir/core";

/** Keeps this host's line: which queued sessions may start under its cap. */
export class Slots {
  readonly #slots = new Map<string, Slot>();
  readonly #cap: number | null;
  #admitted = new Set<string>();

  constructor(cap: number | null) {
    this.#cap = cap;
  }

  isInLine({ id }: Pick<Session, "id">): boolean {
    return this.#slots.get(id)?.is === "queued" && !this.#admitted.has(id);
  }

  /** Takes in a change to one of the host's sessions. Returns those whose turn has come with it. */
  note(session: Session): string[] {
    if (this.#cap === null) return [];
    const slot = slotOf(session);
    if (JSON.stringify(slot ?? undefined) === JSON.stringify(this.#slots.get(session.id)))
      return [];
    if (slot === null) this.#slots.delete(session.id);
    else this.#slots.set(session.id, slot);
    const before = this.#admitted;
    this.#admitted = admitted(this.#slots, this.#cap);
    return [...this.#admitted].filter((id) => !before.has(id));
  }
}
