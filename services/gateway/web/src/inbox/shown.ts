import { heldInbox, type ShownEntry } from "@bestir/core";
import { effect, signal } from "@preact/signals";
import { type Clock, isTouchScreen } from "../browser/device.ts";
import type { Fleet } from "../gateway/fleet.ts";

/** `used`: the person has typed in it or pressed something. `closed`: they are done with it. */
type Mark = "used" | "closed";

/** The inbox as it shows. Nothing moves under a pointer, and an entry in use outlasts its cause. */
export class ShownInbox {
  readonly entries = signal<readonly ShownEntry[]>([]);
  readonly isPointedAt = signal(false);
  readonly #marks = signal<ReadonlyMap<string, Mark>>(new Map());

  constructor(fleet: Fleet, clock: Clock) {
    effect(() => {
      const marks = this.#marks.value;
      // A finger gives no warning before it lands.
      const holdsOrder = this.isPointedAt.value || (clock.visible.value && isTouchScreen());
      const keeps = (id: string): boolean =>
        marks.has(id) ? marks.get(id) === "used" : holdsOrder;
      const shown = fleet.isKnown.value ? this.entries.peek() : [];
      this.entries.value = heldInbox(shown, fleet.inbox.value, { holdsOrder, keeps });
    });
  }

  mark(id: string, mark: Mark): void {
    const marks = this.#marks.peek();
    if (marks.get(id) === mark) return;
    const shown = new Set(this.entries.peek().map(({ entry }) => entry.id));
    this.#marks.value = new Map([...marks].filter(([other]) => shown.has(other))).set(id, mark);
  }
}
