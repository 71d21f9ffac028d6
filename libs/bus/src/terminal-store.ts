import { seedFromRestore } from "@bestir/core";
import { RecentLists, RestoreRecord, TerminalState } from "@bestir/protocol";
import { Bucket, type Revised } from "./bucket.ts";
import type { Bus } from "./connection.ts";

/** In the `restore` bucket. A terminal's key has a dot, so none is the same. */
export const RECENT_KEY = "recent";

/** What the fold keeps. Anyone may read it, and only the fold writes it. */
export class TerminalStore {
  readonly states: Bucket<TerminalState>;
  readonly records: Bucket<RestoreRecord>;
  readonly recent: Bucket<RecentLists>;

  static async open(bus: Bus): Promise<TerminalStore> {
    return new TerminalStore(
      await Bucket.open(bus, "terminals", TerminalState),
      await Bucket.open(bus, "restore", RestoreRecord),
      await Bucket.open(bus, "restore", RecentLists),
    );
  }

  private constructor(
    states: Bucket<TerminalState>,
    records: Bucket<RestoreRecord>,
    recent: Bucket<RecentLists>,
  ) {
    this.states = states;
    this.records = records;
    this.recent = recent;
  }

  /** Sorted. Those on disk count too, so that a bus that has just restarted does not look empty. */
  async keys(): Promise<string[]> {
    const lists = await Promise.all([this.states.keys(), this.records.keys()]);
    return [...new Set(lists.flat())].filter((key) => key !== RECENT_KEY).sort();
  }

  /** The state in memory, or else the one that the disk gives, which has revision 0. */
  async read(key: string): Promise<Revised<TerminalState>> {
    const stored = await this.states.get(key);
    if (stored.value !== null) return stored;
    const { value: record } = await this.records.get(key);
    return { ...stored, value: record && seedFromRestore(record) };
  }
}
