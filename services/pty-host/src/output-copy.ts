import { appendFileSync } from "node:fs";
import { PRIVATE_FILE_MODE } from "@bestir/machine";

const SIZE_MAX_BYTES = 64 * 1024 * 1024;
const FULL = "\n[Bestir keeps 64 MiB of a command's output. `bestir screen` shows how it ends.]\n";

/** Gives the way to add a terminal's output to a file. A copy that fails stops, and costs the terminal nothing. */
export function outputCopy(path: string): (data: string) => void {
  let room = SIZE_MAX_BYTES;
  const add = (data: string): void => {
    if (room < 0) return;
    room -= Buffer.byteLength(data);
    try {
      // At once, so that whoever hears of the exit finds all of it.
      appendFileSync(path, room < 0 ? FULL : data, { mode: PRIVATE_FILE_MODE });
    } catch {
      room = -1;
    }
  };
  // A command that prints nothing has a copy too.
  add("");
  return add;
}
