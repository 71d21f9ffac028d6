// opencode's plugin loads this file, so it imports nothing but Node's own modules.
import * as fs from "node:fs";

/** Writes JSON by rename, so that a reader never sees half of it. It is not synced to disk. */
export function writeWhole(path: string, value: unknown): void {
  fs.writeFileSync(`${path}.new`, JSON.stringify(value), { mode: 0o600 });
  fs.renameSync(`${path}.new`, path);
}
