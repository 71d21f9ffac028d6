import { copyFile, rename, rm, stat, truncate } from "node:fs/promises";
import { join } from "node:path";
import { type Home, ifPresent, listFolder } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import type { Logger } from "pino";

export const LOG_SIZE_MAX_BYTES = 10 * 1024 * 1024;
const LOG_CHECK_INTERVAL_MS = 60_000;

/** For as long as this process lives, which it does not prolong. */
export function keepLogsShort(home: Home, log: Logger): void {
  const check = (): void =>
    void rotateLogs(home).catch((error: unknown) =>
      log.warn({ cause: messageOf(error) }, "logs not rotated"),
    );
  setInterval(check, LOG_CHECK_INTERVAL_MS).unref();
}

/**
 * Each log that is too long becomes `.old`, in place of the one before. It is copied and emptied
 * rather than renamed, because its writer has it as standard error and would not open it again.
 */
export async function rotateLogs(home: Home): Promise<void> {
  for (const name of await listFolder(home.logs)) {
    const path = join(home.logs, name);
    if (!name.endsWith(".log") || !(await isLong(path))) continue;
    // Each process of the stack does this, and a second copy would be of the emptied file.
    const copy = `${path}.${process.pid}`;
    try {
      await copyFile(path, copy);
      if (await isLong(copy)) await rename(copy, `${path}.old`);
    } finally {
      await rm(copy, { force: true });
      // On a full disk the copy fails, and the space matters more than the lines.
      if (await isLong(path)) await truncate(path);
    }
  }
}

async function isLong(path: string): Promise<boolean> {
  return ((await ifPresent(stat(path)))?.size ?? 0) > LOG_SIZE_MAX_BYTES;
}
