import {
  type Bus,
  type PlacedFrame,
  purgeFrames,
  RECENT_KEY,
  type Revised,
  type TerminalStore,
} from "@bestir/bus";
import {
  emptyRecentLists,
  foldFrame,
  needsSnapshot,
  nextRestoreRecord,
  type RecentTouch,
  restoreChanged,
  terminalNameIn,
  touchRecent,
} from "@bestir/core";
import { hostSubject, type RecentLists, type TerminalState } from "@bestir/protocol";
import type { SerialQueues } from "@bestir/runtime";

/** Past this many, the oldest frame is dropped. That leaves a hole, which a snapshot mends. */
const FRAMES_WAITING_MAX = 256;
const SNAPSHOT_RETRY_MS = 5_000;
/** A closed terminal stays this long, so that a slower fold meets its end and does not revive it. */
const CLOSED_KEPT_MS = 10_000;

type Touched = { touches: RecentTouch[]; at: number };

/** The fold's work on one terminal. A frame is let go only once all that follows from it is stored. */
export class TerminalFold {
  readonly #bus: Bus;
  readonly #store: TerminalStore;
  readonly #queues: SerialQueues;
  readonly #key: string;
  readonly #host: string;
  readonly #terminal: string;
  #frames: PlacedFrame[] = [];
  /** What was last read or written. Null whenever another fold, or a failure, may have changed it. */
  #stored: Revised<TerminalState> | null = null;
  #needsRecheck = false;
  #closedAt: number | null = null;

  constructor(bus: Bus, store: TerminalStore, queues: SerialQueues, key: string) {
    this.#bus = bus;
    this.#store = store;
    this.#queues = queues;
    this.#key = key;
    ({ host: this.#host, id: this.#terminal } = terminalNameIn(key));
  }

  /** Whether the terminal has been forgotten, and nothing has come since. */
  get isFinished(): boolean {
    return this.#stored?.value === null && this.#frames.length === 0 && !this.#needsRecheck;
  }

  take(placed: PlacedFrame): void {
    if (this.#frames.push(placed) > FRAMES_WAITING_MAX) this.#frames.shift();
  }

  /** Has the producer asked what has become of the terminal, whatever is stored. */
  recheck(): void {
    this.#needsRecheck = true;
  }

  /** Stores the frames that have come. Returns how soon to be called again. */
  async work(): Promise<number | null> {
    const frames = [...this.#frames];
    const stored = await this.#fold(frames);
    if (stored === null) return 0;
    this.#frames = this.#frames.filter((placed) => !frames.includes(placed));

    const last = frames.at(-1)?.frame;
    const state = stored.value?.state ?? (last?.phase === "end" ? last.reason : null);
    const needsRecheck = this.#needsRecheck;
    this.#needsRecheck = false;
    if (state === "closed") return this.#forgetInTime(stored.value === null);
    this.#closedAt = null;
    const isUnknown = needsSnapshot(stored.value ?? undefined, last);
    if (isUnknown || needsRecheck) {
      this.#bus.notify(hostSubject(this.#host, "snapshot"), { terminal: this.#terminal });
    }
    return isUnknown ? SNAPSHOT_RETRY_MS : null;
  }

  /**
   * Null if another fold wrote first. The state goes last, because its cursor is what marks a frame
   * as folded. The writes before it change nothing when they are repeated.
   */
  async #fold(frames: readonly PlacedFrame[]): Promise<Revised<TerminalState> | null> {
    const cached = this.#stored;
    this.#stored = null;
    const before = cached ?? (await this.#store.read(this.#key));
    let state = before.value ?? undefined;
    const touched: Touched[] = [];
    for (const { frame, at, streamCreated, streamSeq } of frames) {
      const result = foldFrame(state, frame, { at, streamCreated, streamSeq });
      if (result.touches.length > 0) touched.push({ touches: result.touches, at });
      state = result.state;
    }

    let revision: number | null = before.revision;
    if (state !== undefined) {
      if (touched.length > 0) await this.#touchRecent(touched);
      // After a fresh read the record is checked too, in case a write of it was late or is missing.
      if (cached === null || restoreChanged(before.value ?? undefined, state)) {
        await this.#store.records.update(this.#key, (record) =>
          nextRestoreRecord(record ?? undefined, state),
        );
      }
      if (state !== before.value || revision === 0) {
        revision = await this.#store.states.replace(this.#key, state, revision);
      }
    }
    this.#stored = revision === null ? null : { value: state ?? null, revision };
    return this.#stored;
  }

  #touchRecent(touched: readonly Touched[]): Promise<unknown> {
    const change = (stored: RecentLists | null): RecentLists =>
      touched.reduce(
        (earlier, { touches, at }) => touchRecent(earlier, touches, { host: this.#host, at }),
        stored ?? emptyRecentLists(),
      );
    // All terminals share the one key, and would only lose races to each other.
    return this.#queues.run(RECENT_KEY, () => this.#store.recent.update(RECENT_KEY, change));
  }

  /** The frames go first and the state last, so a crash in between leaves it closed. */
  async #forgetInTime(atOnce: boolean): Promise<number | null> {
    this.#closedAt ??= performance.now();
    const leftMs = this.#closedAt + CLOSED_KEPT_MS - performance.now();
    if (leftMs > 0 && !atOnce) return leftMs;
    await purgeFrames(this.#bus, this.#host, this.#terminal);
    await this.#store.records.erase(this.#key);
    await this.#store.states.erase(this.#key);
    this.#stored = { value: null, revision: 0 };
    return null;
  }
}
