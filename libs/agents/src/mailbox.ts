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
