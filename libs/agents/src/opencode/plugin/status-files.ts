import * as fs from "node:fs";
import { join } from "node:path";
import { processFolder, STATUS_FILE, type Status } from "./notes.ts";

/** Tells the runner and the producer how this process is. It writes only when that changes. */
export class StatusFiles {
  readonly #own: string;
  readonly #paths: string[];
  #last = "";
  #closed = false;

  /** `mailbox` is null for an opencode that a person started. */
  constructor(mailbox: string | null) {
    const folder = processFolder(process.env);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const name of fs.readdirSync(folder)) {
      if (isGone(Number.parseInt(name, 10))) fs.rmSync(join(folder, name), { force: true });
    }
    this.#own = join(folder, `${process.pid}.json`);
    this.#paths = mailbox === null ? [this.#own] : [join(mailbox, STATUS_FILE), this.#own];
  }

  tell(status: Omit<Status, "since" | "cwd">): void {
    const told = JSON.stringify(status);
    if (this.#closed || told === this.#last) return;
    const whole: Status = { ...status, since: Date.now(), cwd: process.cwd() };
    for (const path of this.#paths) {
      fs.writeFileSync(`${path}.new`, JSON.stringify(whole), { mode: 0o600 });
      fs.renameSync(`${path}.new`, path);
    }
    this.#last = told;
  }

  /** The mailbox keeps the state that opencode was in when it began to shut down. */
  close(): void {
    this.#closed = true;
    fs.rmSync(this.#own, { force: true });
  }
}

function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
