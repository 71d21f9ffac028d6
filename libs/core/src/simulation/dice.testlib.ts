/** Every choice of a world, from one seed. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  /** Mulberry32. */
  below(bound) {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return Math.floor((((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32) * bound);
  }

  oneIn(odds) {
    return this.below(odds) === 0;
  }

  pick(from) {
    return from[this.below(from.length)];
  }

  /** Carries out one of several `[weight, act]`. */
  choose(options) {
    let left = this.below(options.reduce((sum, [weight]) => sum + weight, 0));
    for (const [weight, act] of options) {
      if (left < weight) return act();
      left -= weight;
    }
  }
}

/** Runs `play` for each seed. `SEEDS=50000` searches further, and `SEEDS=17-17` replays one. */
export function forEachSeed(count, newWorld, play) {
  const [last, first = 1] = (process.env.SEEDS ?? `${count}`).split("-").map(Number).reverse();
  for (let seed = first; seed <= last; seed++) {
    const world = newWorld(seed);
    try {
      play(world);
    } catch (error) {
      if (first === last) console.log(world.store.entries.map(inBrief).join("\n"));
      throw new Error(`Seed ${seed}: ${error.message}`, { cause: error });
    }
  }
  return { isReplay: first === last };
}

function inBrief({ v, host, at, spec, plan, session, item, type, ...rest }, index) {
  return `${index + 1} ${session} ${item} ${type} ${JSON.stringify(rest)}`;
}
