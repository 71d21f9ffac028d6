import { join } from "node:path";
import { awakeMs } from "@bestir/core";
import { type Home, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import type { SleepLog } from "@bestir/runtime";
import * as z from "zod";

const Spell = z.looseObject({ seen: z.string(), since: z.number() });
const Stored = z.looseObject({ v: z.literal(FORMAT_VERSION), spells: z.record(z.string(), Spell) });

export interface StillnessOptions {
  readonly clock: SleepLog;
  /** A spell is saved once it has lasted this long, so a busy agent costs no writes. */
  readonly saveAfterMs: number;
}

/** Times how long things about one session have stayed the same, across restarts and sleeps. */
export class Stillness {
  readonly #path: string;
  readonly #options: StillnessOptions;
  readonly #stored: z.infer<typeof Stored>;
  readonly #unsaved = new Set<string>();

  static async open(home: Home, session: string, options: StillnessOptions): Promise<Stillness> {
    const path = join(home.session(session), "stillness.json");
    const stored = (await readJson(path, Stored)) ?? { v: FORMAT_VERSION, spells: {} };
    return new Stillness(path, stored, options);
  }

  private constructor(path: string, stored: z.infer<typeof Stored>, options: StillnessOptions) {
    this.#path = path;
    this.#stored = stored;
    this.#options = options;
  }

  /** In milliseconds. It is 0 whenever `value` differs from the last one under this name. */
  async of(name: string, value: unknown): Promise<number> {
    const { now, sleeps } = this.#options.clock.read();
    const seen = JSON.stringify(value);
    let spell = this.#stored.spells[name];
    if (spell?.seen !== seen || spell.since > now) {
      spell = { ...spell, seen, since: now };
      this.#stored.spells[name] = spell;
      this.#unsaved.add(name);
    }
    const stillMs = awakeMs(spell.since, now, sleeps);
    if (stillMs >= this.#options.saveAfterMs && this.#unsaved.has(name)) {
      this.#unsaved.clear();
      await writeJson(this.#path, this.#stored);
    }
    return stillMs;
  }
}
