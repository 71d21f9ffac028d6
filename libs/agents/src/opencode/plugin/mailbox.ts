import * as fs from "node:fs";
import { join } from "node:path";
import { ORDERS_FILE, type Orders } from "./notes.ts";

/** Null unless this process is the one that a runner launched. */
export function takeOrders(mailbox: string): Orders | null {
  const text = take(mailbox, ORDERS_FILE);
  return text === null ? null : (JSON.parse(text) as Orders);
}

export function takeLetter(mailbox: string): string | null {
  const name = fs.readdirSync(mailbox).find((entry) => entry.endsWith(".letter"));
  return name === undefined ? null : take(mailbox, name);
}

/** Only one process can rename a file, so only one gets its text. */
function take(mailbox: string, name: string): string | null {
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
