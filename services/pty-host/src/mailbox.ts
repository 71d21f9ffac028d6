import { execFile } from "node:child_process";
import { constants, renameSync, statSync, writeFileSync, writeSync } from "node:fs";
import { type FileHandle, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { errorCode, PRIVATE_FILE_MODE } from "@bestir/machine";

/**
 * The way into a running agent that needs no keystroke. A letter is a file, `<id>.letter`, which a
 * listener takes by renaming it, so that only one can. The listener sleeps on the FIFO `bell`: a
 * line there means "look again", and its end means that the terminal, or pty-host, is gone.
 */
export class Mailbox {
  readonly folder: string;
  readonly #bell: FileHandle;
  readonly #posted = new Set<string>();

  static async open(folder: string): Promise<Mailbox> {
    const path = join(folder, "bell");
    // A plain terminal that comes back finds the bell of its earlier life.
    await rm(path, { force: true });
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
    await promisify(execFile)("mkfifo", ["-m", "600", path], { env });
    // Opened for reading too, so that opening needs no listener and writing cannot break a pipe.
    return new Mailbox(folder, await open(path, constants.O_RDWR | constants.O_NONBLOCK));
  }

  private constructor(folder: string, bell: FileHandle) {
    this.folder = folder;
    this.#bell = bell;
  }

  /** Posting a letter again does nothing, so a runner that is unsure may simply repeat itself. */
  async post(letter: string, text: string): Promise<void> {
    if (this.#posted.has(letter)) return;
    const draft = join(this.folder, `${letter}.draft`);
    // It needs no fsync: a letter is for one process, which a loss of power ends too.
    writeFileSync(draft, text, { mode: PRIVATE_FILE_MODE });
    renameSync(draft, this.#pathOf(letter));
    this.#posted.add(letter);
    try {
      writeSync(this.#bell.fd, "\n");
    } catch (error) {
      // A full bell has rung enough.
      if (errorCode(error) !== "EAGAIN") throw error;
    }
  }

  stateOf(letter: string): "unsent" | "posted" | "taken" {
    if (!this.#posted.has(letter)) return "unsent";
    return statSync(this.#pathOf(letter), { throwIfNoEntry: false }) ? "posted" : "taken";
  }

  close(): Promise<void> {
    return this.#bell.close();
  }

  #pathOf(letter: string): string {
    return join(this.folder, `${letter}.letter`);
  }
}
