// Locks that the kernel holds. One lasts exactly as long as its file is open in some process, so it
// never goes stale, and it holds across PID and network namespaces.
import { type FileHandle, open, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Refusal } from "@bestir/protocol";
import pWaitFor from "p-wait-for";
import { ifPresent, makeFolder, PRIVATE_FILE_MODE } from "../files/files.ts";
import type { Home } from "./home.ts";

const LOCK_POLL_MS = 50;
/** The holder may be fetching a server. */
const LOCK_WAIT_MAX_MS = 300_000;

/** Most commands take no lock, and start sooner without the native module. */
const nativeLocks = async () => (await import("fs-native-extensions")).default;

/** Locks a file until the handle is closed. Null if another process still holds it after `waitMs`. */
export async function lockFile(path: string, waitMs: number): Promise<FileHandle | null> {
  const { tryLock } = await nativeLocks();
  await makeFolder(dirname(path));
  const attempt = async () => {
    const file = await open(path, "a", PRIVATE_FILE_MODE);
    // The last holder may have removed the file since it was opened here.
    const isOurs =
      tryLock(file.fd, { shared: false }) &&
      (await file.stat()).ino === (await ifPresent(stat(path)))?.ino;
    if (!isOurs) await file.close();
    return isOurs && pWaitFor.resolveWith(file);
  };
  const timeout = { milliseconds: waitMs, fallback: () => null };
  return pWaitFor<FileHandle | null>(attempt, { interval: LOCK_POLL_MS, timeout });
}

/** It only reads, so it works from a sandbox that cannot write to the home. */
export async function isLocked(path: string): Promise<boolean> {
  const { tryLock } = await nativeLocks();
  const file = await ifPresent(open(path, "r"));
  try {
    return file !== null && !tryLock(file.fd, { shared: true });
  } finally {
    await file?.close();
  }
}

/** Runs `work` while no other process of this home holds the lock of that name. */
export async function withLock<T>(home: Home, name: string, work: () => Promise<T>): Promise<T> {
  await home.create();
  // An earlier release locks by making a folder `NAME.lock`, and may have left one.
  const path = join(home.run, `${name}.flock`);
  const lock = await lockFile(path, LOCK_WAIT_MAX_MS);
  if (lock === null) {
    throw new Refusal(`Another bestir holds ${path}. Wait for it, or end it, and try again.`);
  }
  try {
    return await work();
  } finally {
    await rm(path, { force: true }).finally(() => lock.close());
  }
}
