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

/** Reads `5`, `0.50` or `$20`. */
export function parseDollars(text: string): number | null {
  const digits = /^\$?(\d{1,9}(?:\.\d*)?|\.\d+)$/.exec(text.trim())?.[1];
  return digits === undefined ? null : Number(digits);
}

/** Reads how long ago, like `12h`, or a local time, like `18:00` or `2027-01-31T09:00`. */
export function parseSince(text: string, now: number): number | null {
  const agoMs = parseDuration(text);
  if (agoMs !== null) return now - agoMs;
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (hours !== undefined) {
    const time = new Date(now);
    if (time.setHours(Number(hours), Number(minutes), 0, 0) > now) time.setDate(time.getDate() - 1);
    return time.getTime();
  }
  if (!/^\d{4}-\d\d-\d\d([T ]\d|$)/.test(text)) return null;
  // A date alone would be read as midnight in Greenwich.
  const at = Date.parse(text.length === 10 ? `${text}T00:00` : text);
  return Number.isNaN(at) ? null : at;
}
