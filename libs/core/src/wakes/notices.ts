/** What Bestir itself has to say to a session. A notice is a turn but no wake, and nothing is minted. */
const NOTICES = {
  resume:
    "Your process died in the middle of a turn and has been resumed. Check what your last step really did, then carry on with the same work.",
  stall:
    "You were silent for too long in the middle of a turn, so your process was ended and resumed. Check what your last step really did, avoid whatever hung, and carry on.",
  reset:
    "A usage limit or an outage of the model's service cut your last turn short, and may be over now. Carry on from where you stopped.",
  unanswered:
    "The last message reached you, but your turn ended before you answered it. Read it again, and carry on.",
  gate: "Your turn ended with your item open, and nothing is going to wake you. If work is left, do it. Otherwise run `bestir report done|failed|blocked 'TEXT'`, or `bestir await` if you are waiting for something.",
  challenge:
    "You say that you are done, but you have used no tool for this item. If it needed none, say DONE: again, with the result. Otherwise do the work first.",
} as const;

export type NoticeKind = keyof typeof NOTICES;

/** `occasion` tells one notice of a kind from the next, so that each is delivered once. */
export function noticeId(kind: NoticeKind, occasion: string | number): string {
  return `${kind}-${occasion}`;
}

/** Null for the id of an item or a wake, none of which begins with one of these words. */
export function noticeKind(message: string | undefined): NoticeKind | null {
  const [kind = ""] = message?.split("-") ?? [];
  return Object.hasOwn(NOTICES, kind) ? (kind as NoticeKind) : null;
}

export function noticeText(message: string): string | null {
  const kind = noticeKind(message);
  return kind && `[bestir notice ${message}] ${NOTICES[kind]}`;
}
