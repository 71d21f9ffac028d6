import type { VNode } from "preact";
import { usePage } from "../page.ts";

const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

/** A length of time in its two largest units, such as `340ms`, `2.5s` or `3h 20m`. */
export function span(ms: number): string {
  if (ms < 1_000) return `${Math.max(Math.round(ms), 0)}ms`;
  if (ms < 60_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`;
  const index = UNITS.findIndex(([, size]) => ms >= size);
  const [unit, size] = UNITS[index] ?? UNITS[2];
  const [lesser, lesserSize] = UNITS[index + 1] ?? ["s", 1_000];
  const rest = Math.floor((ms % size) / lesserSize);
  return `${Math.floor(ms / size)}${unit}${rest === 0 ? "" : ` ${rest}${lesser}`}`;
}

export function timeOfDay(at: number): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return isToday ? TIME.format(at) : `${DAY.format(at)} ${TIME.format(at)}`;
}

/** Bestir's sentences give times in UTC. */
export function inLocalTime(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : timeOfDay(Date.parse(time)),
  );
}

/** How long ago. It counts no seconds, so that a quiet fleet is a still page. */
export function Age({ at, ago = false }: { at: number; ago?: boolean }): VNode {
  const elapsedMs = usePage().clock.now.value - at;
  const [largest] = span(elapsedMs).split(" ");
  return (
    <time dateTime={new Date(at).toISOString()} title={timeOfDay(at)}>
      {elapsedMs < 60_000 ? (ago ? "just now" : "now") : `${largest}${ago ? " ago" : ""}`}
    </time>
  );
}
