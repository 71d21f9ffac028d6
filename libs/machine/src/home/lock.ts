import { join } from "node:path";
import { Refusal } from "@bestir/protocol";
import { errorCode } from "../files/files.ts";
import type { Home } from "./home.ts";

/** A holder renews its lock while it lives. One that was killed gives way after this long. */
const LOCK_STALE_MS = 5_000;
const LOCK_POLL_MS = 50;
/** The holder may be fetching a server. */
const LOCK_WAIT_MAX_MS = 300_000;

/** Runs `work` while no other process of this home holds the lock of that name. */
export async function withLock<T>(home: Home, name: string, work: () => Promise<T>): Promise<T> {
  const { default: lockfile } = await import("proper-lockfile");
  await home.create();
  const path = join(home.run, name);
  let isLost = false;
  const release = await lockfile
    .lock(path, {
      realpath: false,
      stale: LOCK_STALE_MS,
      // A holder that was paused can find it taken over. By default that would end the process.
      onCompromised: () => {
        isLost = true;
      },
      retries: { retries: LOCK_WAIT_MAX_MS / LOCK_POLL_MS, factor: 1, minTimeout: LOCK_POLL_MS },
    })
    .catch((error: unknown) => {
      if (errorCode(error) !== "ELOCKED") throw error;
      throw new Refusal(
        `Another bestir holds ${path}.lock. Wait for it, or end it, and try again.`,
      );
    });
  try {
    return await work();
  } finally {
    if (!isLost) await release();
  }
}
