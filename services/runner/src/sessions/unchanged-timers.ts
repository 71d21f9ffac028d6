import { join } from "node:path";
import { awakeMs } from "@bestir/core";
import { type Home, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import type { SleepLog } from "@bestir/runtime";
import * as z from "zod";

const Timer = z.looseObject({ seen: z.string(), since: z.number() });
/** `stillness.json` and `spells` are the names under which these have always been stored. */
const Stored = z.looseObject({ v: z.literal(FORMAT_VERSION), spells: z.record(z.string(), Timer) });

export interface TimerOptions {
  readonly clock: SleepLog;
  /** A timer is saved once it has lasted this long, so a busy agent costs no writes. */
  readonly saveAfterMs: number;
}

/** Times how long things about one session have stayed the same, across restarts and sleeps. */
export class UnchangedTimers {
  readonly #path: string;
  readonly #options: TimerOptions;
  readonly #stored: z.infer<typeof Stored>;
  readonly #unsaved = new Set<string>();

  static async open(home: Home, session: string, options: TimerOptions): Promise<UnchangedTimers> {
    const path = join(home.session(session), "stillness.json");
    const stored = (await readJson(path, Stored)) ?? { v: FORMAT_VERSION, spells: {} };
    return new UnchangedTimers(path, stored, options);
  }

  private constructor(path: string, stored: z.infer<typeof Stored>, options: TimerOptions) {
    this.#path = path;
    this.#stored = stored;
    this.#options = options;
  }

  /** How long `value` has been the same. It is 0 whenever `value` differs from the last one under this name. */
  async unchangedMs(name: string, value: unknown): Promise<number> {
    const { now, sleeps } = this.#options.clock.read();
    const seen = JSON.stringify(value);
    let timer = this.#stored.spells[name];
    if (timer?.seen !== seen || timer.since > now) {
      timer = { ...timer, seen, since: now };
      this.#stored.spells[name] = timer;
      this.#unsaved.add(name);
    }
    const unchangedMs = awakeMs(timer.since, now, sleeps);
    if (unchangedMs >= this.#options.saveAfterMs && this.#unsaved.has(name)) {
      this.#unsaved.clear();
      await writeJson(this.#path, this.#stored);
    }
    return unchangedMs;
  }
}
