import { ArchiveMark, Retirement } from "@bestir/protocol";
import * as z from "zod";
import type { StoredMessage } from "../stores/stores.ts";
import type { Checkpoint } from "./manifest.ts";

export const LOG_NAMES = ["ITEMS", "WAKES"] as const;
export type LogName = (typeof LOG_NAMES)[number];
/** The place of the last message that each log ever had. */
export type LogEnds = Readonly<Record<LogName, number>>;

/** No host can be called `_`. */
export const MARK_PREFIX = "item._.";
const StoredMark = z.discriminatedUnion("type", [Retirement, ArchiveMark]);
const EVERYTHING: LogEnds = { ITEMS: Infinity, WAKES: Infinity };

type Place = Pick<StoredMessage, "seq" | "at">;
const START: Place = { seq: 0, at: 0 };

interface Mark extends Place {
  readonly subject: string;
  readonly isRetirement: boolean;
  readonly sessions: readonly string[];
  /** It accounts for its sessions' messages up to these places. */
  readonly bounds: LogEnds;
  /** How many of those had been read before it. Their places are not kept. */
  readonly counted: Record<LogName, number>;
}

/** What the marks up to some place let go from the logs. */
export interface Removable {
  /** By session, up to where. */
  readonly bounds: ReadonlyMap<string, LogEnds>;
  readonly retired: readonly string[];
  /** The subjects of the archive marks whose every session is in a later mark. */
  readonly marks: readonly string[];
}

export function sessionsOf(mark: Retirement | ArchiveMark): string[] {
  if (mark.type === "retirement") return mark.sessions;
  return mark.groups.flatMap(({ sessions }) => sessions.map(({ id }) => id));
}

class Tally {
  count = 0;
  last = START;
  /** The last message that is followed by a gap. `START` if only the log's beginning is missing. */
  beforeGap: Place | null = null;
  /** By session: its host, and the places of its messages. */
  readonly sessions = new Map<string, { host: string; places: number[] }>();
}

/**
 * Counts the messages of the two logs as they are read, to tell a purge from a loss. The server's
 * own counts would not do: it learns of a damaged block only when it reads it, and then skips it.
 */
export class Census {
  readonly #tallies: Record<LogName, Tally> = { ITEMS: new Tally(), WAKES: new Tally() };
  readonly #marks: Mark[] = [];
  #beginsCleanly = false;

  /** The places of the marks, in order. */
  get marks(): number[] {
    return this.#marks.map(({ seq }) => seq);
  }

  get lastMark(): number {
    return this.#marks.at(-1)?.seq ?? 0;
  }

  /** The place of the last message that has been read. */
  placeIn(log: LogName): number {
    return this.#tallies[log].last.seq;
  }

  /** By session, where its messages lie. Those that were archived before they were purged are left out. */
  sessionsIn(log: LogName): ReadonlyMap<string, { host: string; places: readonly number[] }> {
    return this.#tallies[log].sessions;
  }

  add(log: LogName, message: StoredMessage): void {
    const { subject, seq, at } = message;
    const tally = this.#tallies[log];
    const isMark = subject.startsWith(MARK_PREFIX);
    if (log === "ITEMS" && tally.count === 0) {
      this.#beginsCleanly = isMark || subject.endsWith(".dispatch");
    }
    if (seq > tally.last.seq + 1) tally.beforeGap = tally.last;
    tally.last = { seq, at };
    tally.count++;
    const [, host = "", session = ""] = subject.split(".", 3);
    const known = tally.sessions.get(session);
    if (isMark) this.#addMark(message);
    else if (known === undefined) tally.sessions.set(session, { host, places: [seq] });
    else known.places.push(seq);
  }

  /** What the logs must hold from now on. All up to `ends` has to have been read. */
  checkpoint(ends: LogEnds): Checkpoint {
    const countOf = (log: LogName): Checkpoint[LogName] => {
      const tally = this.#tallies[log];
      const end = Math.max(ends[log], tally.last.seq);
      return { end, kept: tally.count - this.#countRemovable(log, Infinity, end) };
    };
    return { mark: this.lastMark, ITEMS: countOf("ITEMS"), WAKES: countOf("WAKES") };
  }

  removable(through: number): Removable {
    const marks = this.#marks.filter(({ seq }) => seq <= through);
    const latest = new Map<string, Mark>();
    for (const mark of marks) {
      for (const id of mark.sessions) if (!latest.get(id)?.isRetirement) latest.set(id, mark);
    }
    const inForce = new Set(latest.values());
    return {
      bounds: new Map([...latest].map(([id, { bounds }]) => [id, bounds])),
      retired: marks.flatMap((mark) => (mark.isRetirement ? mark.sessions : [])),
      marks: marks.flatMap((mark) => (mark.isRetirement || inForce.has(mark) ? [] : mark.subject)),
    };
  }

  /** The logs that lack a message which no mark accounts for. All up to `ends` has to have been read. */
  lost(ends: LogEnds, checkpoint: Checkpoint | undefined): LogName[] {
    return LOG_NAMES.filter((log) => {
      const tally = this.#tallies[log];
      const end = Math.max(ends[log], tally.last.seq);
      const { end: counted = 0, kept = 0 } = checkpoint?.[log] ?? {};
      const found = tally.count - this.#countRemovable(log, checkpoint?.mark ?? 0, counted);
      if (end < counted) return true;
      if (found >= kept + end - counted) return false;
      const beforeGap = tally.last.seq < end ? tally.last : tally.beforeGap;
      return beforeGap === null || !this.#isUncountedPurge(log, beforeGap, checkpoint);
    });
  }

  #addMark({ subject, seq, at, value }: StoredMessage): void {
    const stored = StoredMark.safeParse(value).data;
    if (stored === undefined) return;
    const isRetirement = stored.type === "retirement";
    const bounds = isRetirement ? EVERYTHING : { ITEMS: seq, WAKES: stored.wakesThrough };
    const sessions = sessionsOf(stored);
    const counted = { ITEMS: 0, WAKES: 0 };
    for (const log of LOG_NAMES) {
      const tally = this.#tallies[log];
      for (const id of sessions) {
        const known = tally.sessions.get(id);
        if (known === undefined) continue;
        // A checkpoint's end may lie before a retired session's wake, so those are kept to be counted by it.
        const bound = isRetirement && log === "WAKES" ? 0 : bounds[log];
        const later = known.places.filter((place) => place > bound);
        counted[log] += known.places.length - later.length;
        if (later.length === 0) tally.sessions.delete(id);
        else known.places = later;
      }
    }
    this.#marks.push({ subject, seq, at, isRetirement, sessions, bounds, counted });
  }

  /** How many of the messages up to `end` that have been read the marks up to `through` account for. */
  #countRemovable(log: LogName, through: number, end: number): number {
    const { bounds, marks } = this.removable(through);
    let count = log === "ITEMS" ? marks.length : 0;
    for (const { seq, counted } of this.#marks) if (seq <= through) count += counted[log];
    for (const [id, { places }] of this.#tallies[log].sessions) {
      const bound = Math.min(bounds.get(id)?.[log] ?? 0, end);
      if (bound > 0) count += places.filter((place) => place <= bound).length;
    }
    return count;
  }

  /** The first release purged without a checkpoint, so its gaps can be judged only by where they lie. */
  #isUncountedPurge(log: LogName, beforeGap: Place, checkpoint: Checkpoint | undefined): boolean {
    const mark = this.#marks.findLast(({ isRetirement }) => isRetirement);
    if (mark !== undefined && mark.seq > (checkpoint?.mark ?? 0)) {
      return log === "ITEMS" ? beforeGap.seq < mark.seq : beforeGap.at <= mark.at;
    }
    // A restore that was run a second time began by purging both logs.
    const wasRestored = this.#tallies.ITEMS.beforeGap === START && this.#beginsCleanly;
    return checkpoint === undefined && beforeGap === START && wasRestored;
  }
}
