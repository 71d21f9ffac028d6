import { Retirement, retirementSubject } from "@bestir/protocol";
import type { StoredMessage } from "../stores/stores.ts";
import type { Checkpoint } from "./manifest.ts";

export const LOG_NAMES = ["ITEMS", "WAKES"] as const;
export type LogName = (typeof LOG_NAMES)[number];
/** The place of the last message that each log ever had. */
export type LogEnds = Readonly<Record<LogName, number>>;

type Place = Pick<StoredMessage, "seq" | "at">;
const START: Place = { seq: 0, at: 0 };

class Tally {
  count = 0;
  last = START;
  /** The last message that is followed by a gap. `START` if only the log's beginning is missing. */
  beforeGap: Place | null = null;
  /** The places of each session's messages. */
  readonly places = new Map<string, number[]>();

  /** How many of the messages up to `end` belong to these sessions. */
  countOf(sessions: readonly string[], end: number): number {
    const places = sessions.flatMap((id) => this.places.get(id) ?? []);
    return places.filter((seq) => seq <= end).length;
  }
}

/**
 * Counts the messages of the two logs as they are read, to tell a prune from a loss. The server's
 * own counts would not do: it learns of a damaged block only when it reads it, and then skips it.
 */
export class Census {
  readonly #tallies: Record<LogName, Tally> = { ITEMS: new Tally(), WAKES: new Tally() };
  readonly #marks: (Place & { sessions: readonly string[] })[] = [];
  #beginsCleanly = false;

  add(log: LogName, { subject, seq, at, value }: StoredMessage): void {
    const tally = this.#tallies[log];
    const isMark = subject.startsWith(retirementSubject(""));
    if (log === "ITEMS" && tally.count === 0) {
      this.#beginsCleanly = isMark || subject.endsWith(".dispatch");
    }
    if (seq > tally.last.seq + 1) tally.beforeGap = tally.last;
    tally.last = { seq, at };
    tally.count++;
    if (isMark) {
      const sessions = Retirement.safeParse(value).data?.sessions;
      if (sessions !== undefined) this.#marks.push({ seq, at, sessions });
      return;
    }
    const session = subject.split(".", 3)[2] ?? "";
    const places = tally.places.get(session);
    if (places === undefined) tally.places.set(session, [seq]);
    else places.push(seq);
  }

  /** What the logs must hold from now on. All up to `ends` has to have been read. */
  checkpoint(ends: LogEnds): Checkpoint {
    const retired = this.retired();
    const countOf = (log: LogName): Checkpoint[LogName] => {
      const tally = this.#tallies[log];
      const end = Math.max(ends[log], tally.last.seq);
      return { end, kept: tally.count - tally.countOf(retired, end) };
    };
    return { mark: this.#marks.at(-1)?.seq ?? 0, ITEMS: countOf("ITEMS"), WAKES: countOf("WAKES") };
  }

  /** The sessions that the marks up to this place have retired. */
  retired(through: number = Infinity): string[] {
    return this.#marks.filter(({ seq }) => seq <= through).flatMap(({ sessions }) => sessions);
  }

  /** The logs that lack a message which no prune accounts for. All up to `ends` has to have been read. */
  lost(ends: LogEnds, checkpoint: Checkpoint | undefined): LogName[] {
    const mark = checkpoint?.mark ?? 0;
    const retired = this.retired(mark);
    return LOG_NAMES.filter((log) => {
      const tally = this.#tallies[log];
      const end = Math.max(ends[log], tally.last.seq);
      const { end: counted = 0, kept = 0 } = checkpoint?.[log] ?? {};
      const found = tally.count - tally.countOf(retired, counted);
      if (end < counted) return true;
      if (found >= kept + end - counted) return false;
      const beforeGap = tally.last.seq < end ? tally.last : tally.beforeGap;
      return beforeGap === null || !this.#isUncountedPurge(log, beforeGap, checkpoint);
    });
  }

  /** The first release purged without a checkpoint, so its gaps can be judged only by where they lie. */
  #isUncountedPurge(log: LogName, beforeGap: Place, checkpoint: Checkpoint | undefined): boolean {
    const mark = this.#marks.at(-1);
    if (mark !== undefined && mark.seq > (checkpoint?.mark ?? 0)) {
      return log === "ITEMS" ? beforeGap.seq < mark.seq : beforeGap.at <= mark.at;
    }
    // A restore that was run a second time began by purging both logs.
    const wasRestored = this.#tallies.ITEMS.beforeGap === START && this.#beginsCleanly;
    return checkpoint === undefined && beforeGap === START && wasRestored;
  }
}
