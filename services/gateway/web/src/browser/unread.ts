import { isEndedStatus } from "@bestir/core";
import type { SessionView } from "@bestir/protocol";
import * as z from "zod";
import { kept } from "./kept.ts";

const MARKS_MAX = 5_000;

/** The times come from the sessions, so a wrong clock in this browser does not matter. */
const Marks = z.object({
  /** Everything up to this time is read. Null until the first visit has seen the fleet. */
  through: z.number().nullable(),
  /** The sessions that were opened since, with the activity that they then had. */
  opened: z.record(z.string(), z.number()),
});

/** Which sessions have come to a stop since this person last opened them. */
export class Unread {
  readonly #marks = kept("read", Marks, { through: null, opened: {} });

  has({ id, status, lastActivityAt }: SessionView): boolean {
    const { through, opened } = this.#marks.value;
    const hasStopped = isEndedStatus(status) || status === "blocked" || status === "idle";
    return hasStopped && through !== null && lastActivityAt > Math.max(through, opened[id] ?? 0);
  }

  markRead(sessions: readonly SessionView[]): void {
    const read = sessions
      .filter((one) => this.has(one))
      .map((one) => [one.id, one.lastActivityAt] as const);
    if (read.length === 0) return;
    const { through, opened } = this.#marks.value;
    const newest = Object.entries({ ...opened, ...Object.fromEntries(read) })
      .sort(([, a], [, b]) => b - a)
      .slice(0, MARKS_MAX);
    this.#marks.value = { through, opened: Object.fromEntries(newest) };
  }

  markAllRead(sessions: readonly SessionView[]): void {
    const through = sessions.reduce((at, { lastActivityAt }) => Math.max(at, lastActivityAt), 0);
    this.#marks.value = { through, opened: {} };
  }

  /** What happened before a browser's first visit is not news to it. */
  beginWith(sessions: readonly SessionView[]): void {
    if (this.#marks.peek().through === null) this.markAllRead(sessions);
  }
}
