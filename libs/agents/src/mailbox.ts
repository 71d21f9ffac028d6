// Taking from a terminal's mailbox, and leaving notes there.
// opencode's plugin loads this file, so it imports nothing but Node's own modules.
import * as fs from "node:fs";
import { join } from "node:path";

/** The text of the next letter that pty-host has posted to a terminal's folder, if there is one. */
export function takeLetter(mailbox: string): string | null {
  const name = fs.readdirSync(mailbox).find((entry) => entry.endsWith(".letter"));
  return name === undefined ? null : take(mailbox, name);
}

/** Only one process can rename a file, so only one gets its text. */
export function take(mailbox: string, name: string): string | null {
  const taken = join(mailbox, `taken.${process.pid}`);
  try {
    fs.renameSync(join(mailbox, name), taken);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
  const text = fs.readFileSync(taken, "utf8");
  fs.rmSync(taken);
  return text;
}

/** Writes JSON by rename, so that a reader never sees half of it. It is not synced to disk. */
export function writeWhole(path: string, value: unknown): void {
  fs.writeFileSync(`${path}.new`, JSON.stringify(value), { mode: 0o600 });
  fs.renameSync(`${path}.new`, path);
}
