import type { Bucket } from "@bestir/bus";
import { Unavailable } from "@bestir/protocol";

const UPDATE_TRIES_MAX = 8;

/** Replaces a value by compare-and-set with what `change` makes of it, unless that is null. */
export async function update<T>(
  bucket: Bucket<T>,
  key: string,
  change: (stored: T | null) => T | null,
): Promise<void> {
  for (let tries = 0; tries < UPDATE_TRIES_MAX; tries++) {
    const { value, revision } = await bucket.get(key);
    const next = change(value);
    if (next === null || (await bucket.replace(key, next, revision)) !== null) return;
  }
  throw new Unavailable(`${key} could not be written in ${UPDATE_TRIES_MAX} tries`);
}
