// Amounts as people write them, on a command line, in the settings and in a backlog.
import ms from "ms";

/** Reads `90s`, `20m` or `2h` as milliseconds. Null for anything else, a bare number included. */
export function parseDuration(text: string): number | null {
  const value: number | undefined = /^[\d.]+ ?[a-z]+$/i.test(text)
    ? ms(text as ms.StringValue)
    : undefined;
  return value === undefined || !Number.isFinite(value) ? null : value;
}

/** Reads `200000`, `500k` or `20m`. */
export function parseTokens(text: string): number | null {
  const [, digits, unit = ""] =
    /^(\d{1,12}(?:\.\d+)?)([km]?)$/i.exec(text.replace(/[,_]/g, "")) ?? [];
  const scale = { k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1;
  return digits === undefined ? null : Math.round(Number(digits) * scale);
}
