/** Times how long something has stayed the same, on a clock that stops while a laptop sleeps. */
export class Stillness {
  #seen: string | undefined;
  #since = 0;

  /** In milliseconds. It is 0 whenever `value` differs from the one before. */
  of(value: unknown): number {
    const seen = JSON.stringify(value);
    if (seen !== this.#seen) {
      this.#seen = seen;
      this.#since = performance.now();
    }
    return performance.now() - this.#since;
  }
}
