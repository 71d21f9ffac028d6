// The part of a conversation that a reader holds, however long the record is.
import { type LogRow, PAGE_LENGTH_MAX } from "@bestir/protocol";

const HELD_LENGTH_MAX = 3 * PAGE_LENGTH_MAX;
/** What a row counts for at the least, which bounds the number of short ones. */
const ROW_LENGTH_MIN = 250;
/** A row stops growing here, so that endless output can be dropped from its start. */
const JOINED_LENGTH_MAX = 32_000;

export interface Conversation {
  readonly rows: readonly LogRow[];
  /** How many rows have been dropped from its start. */
  readonly dropped: number;
}

/** Adds a page, and drops the oldest rows that are over the limit. The page itself is kept whole. */
export function withPage(held: Conversation, page: readonly LogRow[]): Conversation {
  if (page.length === 0) return held;
  const rows = [...held.rows];
  for (const row of page) {
    const last = rows.at(-1);
    const goesOn = row.continues || (row.kind === "output" && last?.kind === "output");
    if (last === undefined || !goesOn || last.text.length > JOINED_LENGTH_MAX) rows.push(row);
    else
      rows[rows.length - 1] = { ...last, text: last.text + (row.continues ? "" : "\n") + row.text };
  }
  const lengths = rows.map(({ text }) => Math.max(text.length, ROW_LENGTH_MIN));
  let length = lengths.reduce((sum, one) => sum + one, 0);
  let dropped = 0;
  while (length > HELD_LENGTH_MAX && dropped < held.rows.length - 1)
    length -= lengths[dropped++] ?? 0;
  return { rows: rows.slice(dropped), dropped: held.dropped + dropped };
}
