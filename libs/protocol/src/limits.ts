/**
 * A prompt or follow-up, as JSON. A bus message holds 1 MiB, which leaves room for the session's
 * arguments beside the largest prompt.
 */
export const PROMPT_SIZE_MAX_BYTES = 512 * 1024;

/** A report's text, as JSON. `show` returns all of it; a wake quotes an excerpt. */
export const REPORT_SIZE_MAX_BYTES = 128 * 1024;

/** An agent's arguments together, as JSON. Linux refuses a single argument above 128 KiB. */
export const ARGUMENTS_SIZE_MAX_BYTES = 96 * 1024;

export const PLAN_TASKS_MAX = 1_000;
/** As a request or as an entry. A bus message holds 1 MiB. */
export const PLAN_SIZE_MAX_BYTES: number = 1000 * 1024;
/** How many of a plan's processes may live at once, where nothing says. */
export const PLAN_PARALLEL_DEFAULT = 4;

export const NAME_LENGTH_MAX = 64;

/** Rows in one reply to a listing, so that a reply of the longest rows fits a bus message. */
export const PAGE_ROWS_MAX = 150;

/** The size of a value as it travels: JSON in UTF-8. */
export function encodedSize(value: string | readonly string[]): number {
  let bytes = 0;
  for (const character of JSON.stringify(value)) {
    const point = character.codePointAt(0) ?? 0;
    bytes += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  }
  return bytes;
}
