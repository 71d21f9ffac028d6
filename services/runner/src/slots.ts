import { admitted, type Seat, type Session, seatOf } from "@bestir/core";

/** Keeps this host's line: which queued sessions may start under its cap. */
export class Slots {
  readonly #seats = new Map<string, Seat>();
  readonly #cap: number | null;
  #admitted = new Set<string>();

  constructor(cap: number | null) {
    this.#cap = cap;
  }

  isInLine({ id }: Pick<Session, "id">): boolean {
    return this.#seats.get(id)?.is === "queued" && !this.#admitted.has(id);
  }

  /** Takes in a change to one of the host's sessions. Returns those whose turn has come with it. */
  note(session: Session): string[] {
    if (this.#cap === null) return [];
    const seat = seatOf(session);
    if (JSON.stringify(seat ?? undefined) === JSON.stringify(this.#seats.get(session.id)))
      return [];
    if (seat === null) this.#seats.delete(session.id);
    else this.#seats.set(session.id, seat);
    const before = this.#admitted;
    this.#admitted = admitted(this.#seats, this.#cap);
    return [...this.#admitted].filter((id) => !before.has(id));
  }
}
