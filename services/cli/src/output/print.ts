// What every command prints with: a value or its description, colours, and tables.

import { styleText } from "node:util";
import { plainText } from "@bestir/core";
import type { SessionStatus, WakeState } from "@bestir/protocol";
import ms from "ms";

/** Told for new work or a message that a halt holds back. */
export const HALTED = "The fleet is halted, so it waits for `bestir halt off`.";

export interface OutputFlags {
  readonly json?: boolean;
}

/** Prints `value` for a program, or what `describe` makes of it for a person. */
export function print<T>(flags: OutputFlags, value: T, describe: (value: T) => string): void {
  const text = flags.json ? JSON.stringify(value) : describe(value);
  if (text !== "") process.stdout.write(`${text}\n`);
}

/** A line for the person at the terminal that is no part of a command's result. */
export function tell(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function complain(message: string): void {
  tell(
    `bestir: ${plainText(message)
      .trim()
      .replace(/\s*\n\s*/g, " ")}`,
  );
}

type Style = Parameters<typeof styleText>[0];

const STYLES: Partial<Record<SessionStatus | WakeState, Style>> = {
  working: "cyan",
  waiting: "blue",
  blocked: "yellow",
  unknown: "yellow",
  done: "green",
  answered: "green",
  failed: "red",
  dead: "red",
  aborted: "dim",
  suppressed: "dim",
};

export function styled(style: Style | undefined, text: string): string {
  const colours = process.stdout.isTTY && process.stdout.hasColors();
  return style !== undefined && colours ? styleText(style, text) : text;
}

export function styledState(state: SessionStatus | WakeState): string {
  return styled(STYLES[state], state);
}

/** How long ago, as `5s` or `2h`. */
export function age(at: number): string {
  const elapsedMs = Date.now() - at;
  return elapsedMs < 1_000 ? "0s" : ms(elapsedMs);
}

const GUTTER = "  ";
const LAST_COLUMN_WIDTH_MIN = 24;
const WIDTH_WITHOUT_TERMINAL = 160;

/** The library takes longer to load than all the commands together, so only a table loads it. */
function stringWidth(text: string): number {
  return (require("string-width") as typeof import("string-width")).default(text);
}

/** Aligns rows into columns. The last column is cut to the terminal, so that no row wraps. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) =>
      rows.reduce((max, row) => Math.max(max, stringWidth(row[column] ?? "")), 0),
    );
  const used = widths.reduce((sum, width) => sum + width + GUTTER.length, 0);
  const room = (process.stdout.columns || WIDTH_WITHOUT_TERMINAL) - used;
  const lastWidth = Math.max(room, LAST_COLUMN_WIDTH_MIN);
  const cell = (text: string, column: number): string => {
    const width = widths[column];
    return width === undefined
      ? fit(text, lastWidth)
      : text + " ".repeat(width - stringWidth(text));
  };
  return rows.map((row) => row.map(cell).join(GUTTER).trimEnd()).join("\n");
}

function fit(text: string, widthMax: number): string {
  if (stringWidth(text) <= widthMax) return text;
  let kept = "";
  let width = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    width += stringWidth(segment);
    if (width >= widthMax) break;
    kept += segment;
  }
  return `${kept}…`;
}
