import type { ReportKind } from "@bestir/protocol";

/** A report that an agent made in words, by how it opened its final message. */
export interface Marker {
  readonly kind: ReportKind;
  readonly text: string;
  readonly internal: boolean;
}

const KINDS: Readonly<Record<string, ReportKind>> = {
  done: "done",
  complete: "done",
  failed: "failed",
  aborted: "aborted",
  skipped: "skipped",
  blocked: "blocked",
  pending: "pending",
  "pending-internal": "pending",
  "pending-external": "pending",
};

/** Blank lines, less indent than makes a code block, then a heading's or a list's mark. */
const LEAD = String.raw`^(?:[ \t]*\r?\n)* {0,3}(?:(?:#{1,6}|[-*+•]|\d{1,3}[.)]) +)?`;
const EMPHASIS = "[*_]{0,3}";
/** A bracket followed by a parenthesis is a link. */
const BRACKETED = String.raw`\[([a-z-]+)\](?!\()${EMPHASIS}:?`;
const WITH_COLON = `([a-z-]+)${EMPHASIS}:`;
const MARKER = new RegExp(`${LEAD}${EMPHASIS}(?:${BRACKETED}|${WITH_COLON})${EMPHASIS}`, "i");

/** Only the very start counts, so nothing that is quoted, fenced or said in passing can. */
export function markerIn(message: string): Marker | null {
  const match = MARKER.exec(message);
  const word = (match?.[1] ?? match?.[2] ?? "").toLowerCase();
  const kind = Object.hasOwn(KINDS, word) ? KINDS[word] : undefined;
  if (match === null || kind === undefined) return null;
  return {
    kind,
    text: message.slice(match[0].length).trim(),
    internal: word === "pending-internal",
  };
}
