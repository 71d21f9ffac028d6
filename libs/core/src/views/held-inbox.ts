// The inbox as a page shows it, where no entry may move or vanish under a person's hand.
import type { InboxEntry } from "@bestir/protocol";

/** The entries that have left and still show, of which the last are kept. */
const LEFT_MAX = 50;

export interface ShownEntry {
  readonly entry: InboxEntry;
  /** It is in the inbox no longer. */
  readonly hasLeft: boolean;
}

interface Holding {
  /** Whether those that show keep their places, so that new ones come last. */
  readonly holdsOrder: boolean;
  /** Whether one that has left still shows. */
  keeps(id: string): boolean;
}

export function heldInbox(
  shown: readonly ShownEntry[],
  inbox: readonly InboxEntry[],
  { holdsOrder, keeps }: Holding,
): ShownEntry[] {
  const open = new Map(inbox.map((entry) => [entry.id, { entry, hasLeft: false }]));
  const left = shown.filter(({ entry }) => !open.has(entry.id) && keeps(entry.id)).slice(-LEFT_MAX);
  const staying = shown.flatMap(
    (one) => open.get(one.entry.id) ?? (left.includes(one) ? { ...one, hasLeft: true } : []),
  );
  // Moving an entry that has left could take the focus from whoever is typing in it.
  if (!holdsOrder && left.length === 0) return [...open.values()];
  const placed = new Set(staying);
  return [...staying, ...[...open.values()].filter((one) => !placed.has(one))];
}
