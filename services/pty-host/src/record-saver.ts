import type { Home } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import type { Logger } from "@bestir/runtime";
import type { Fences } from "./fences.ts";
import { type TerminalRecord, writeRecord } from "./record.ts";

const RETRY_MS = 2_000;

/** Undefined once the terminal has been released. */
type LatestRecord = (terminal: string) => TerminalRecord | undefined;

/** Writes records, and tries again later if it cannot. A full disk must not take down what is running. */
export class RecordSaver {
  /** The terminals whose latest record could not be written. */
  readonly #unsaved = new Set<string>();
  readonly #home: Home;
  readonly #log: Logger;
  readonly #fences: Fences;
  readonly #latest: LatestRecord;
  #timer: NodeJS.Timeout | null = null;

  constructor(home: Home, log: Logger, fences: Fences, latest: LatestRecord) {
    this.#home = home;
    this.#log = log;
    this.#fences = fences;
    this.#latest = latest;
  }

  /** Never rejects. */
  async save(record: TerminalRecord): Promise<void> {
    const { id } = record;
    try {
      await writeRecord(this.#home.terminal(id), record);
      this.#unsaved.delete(id);
    } catch (error) {
      if (!this.#unsaved.has(id)) {
        this.#log.error({ terminal: id, cause: messageOf(error) }, "record not saved");
      }
      this.#unsaved.add(id);
      this.#timer ??= setTimeout(() => void this.saveAgain(), RETRY_MS).unref();
    }
  }

  /** An exit that is only in memory would end with this process, and read as a loss. */
  async saveAgain(): Promise<void> {
    this.#timer = null;
    for (const id of [...this.#unsaved]) {
      // In turn with a release, which must not find its folder made again.
      await this.#fences.inTurn(this.#latest(id)?.fence.id ?? id, async () => {
        const record = this.#latest(id);
        if (record === undefined) this.#unsaved.delete(id);
        else await this.save(record);
      });
    }
  }
}
