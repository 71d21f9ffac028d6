import type { Bus } from "../connection/bus.ts";
import { CONTROL } from "../stores/stores.ts";
import { Follower } from "./follower.ts";

const KEY_PREFIX = CONTROL.subjects.slice(0, -1);

/** A live copy of the `control` bucket. Write to it through a `Bucket`. */
export class Control {
  /** By key, as JSON that is yet to be parsed. Undefined for a key that was deleted or is not JSON. */
  readonly values: Map<string, unknown> = new Map();
  /** The place of the last write that has been read. */
  place = 0;
  readonly #places = new Map<string, number>();
  readonly #listeners = new Set<(key: string) => void>();
  readonly #follower: Promise<Follower>;

  static async open(bus: Bus): Promise<Control> {
    const control = new Control(bus);
    await control.catchUp();
    return control;
  }

  private constructor(bus: Bus) {
    this.#follower = Follower.start(bus, CONTROL, ({ subject, seq, value }) => {
      const key = subject.slice(KEY_PREFIX.length);
      this.values.set(key, value);
      this.#places.set(key, seq);
      this.place = seq;
      for (const listener of this.#listeners) listener(key);
    });
  }

  /** The place of the key's last write, or 0. */
  placeOf(key: string): number {
    return this.#places.get(key) ?? 0;
  }

  onChange(listener: (key: string) => void): void {
    this.#listeners.add(listener);
  }

  /** Afterwards the copy holds every write that was acknowledged before this call. */
  async catchUp(): Promise<void> {
    await (await this.#follower).catchUp();
  }
}
