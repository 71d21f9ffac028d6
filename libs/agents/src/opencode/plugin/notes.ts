import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { take, writeWhole } from "../../mailbox.ts";

// What the plugin, which runs inside opencode, and the adapter leave for each other on disk.

/** In a session's mailbox. The plugin takes it by renaming, so a nested opencode finds none. */
export const ORDERS_FILE = "opencode-orders.json";
/** In a session's mailbox, where it outlives the process. */
export const STATUS_FILE = "opencode-status.json";

/** What one launch is to do. */
export interface Orders {
  /** The conversation to resume, or null to begin one. */
  readonly conversation: string | null;
  readonly text: string | null;
  /** The user's `--agent` and `--model`, which opencode applies only to what a person types. */
  readonly agent?: string | undefined;
  readonly model?: string | undefined;
}

export interface Status {
  readonly state: "thinking" | "waiting" | "awaiting_user" | "running_background";
  readonly since: number;
  /** Null on the home screen, where opencode has yet to name a conversation. */
  readonly conversation: string | null;
  readonly asking?: string | undefined;
  readonly cwd: string;
}

/** The reply to a permission request, or to a question. */
export type ApprovalReply =
  | { readonly reply: "once" | "always" | "reject"; readonly message?: string | undefined }
  | { readonly answers: string[][] };

/** Each running opencode has `<pid>.json` here, which ties it to exactly one terminal. */
export function processFolder(env: NodeJS.ProcessEnv): string {
  return join(env.BESTIR_HOME || join(homedir(), ".bestir"), "opencode", "processes");
}

/** The key, in a `retry` part's metadata, of the time at which the provider said to come back. */
export const RESET_KEY = "bestirResetAt";

/** Null unless this process is the one that a runner launched. */
export function takeOrders(mailbox: string): Orders | null {
  const text = take(mailbox, ORDERS_FILE);
  return text === null ? null : (JSON.parse(text) as Orders);
}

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
    for (const path of this.#paths) writeWhole(path, whole);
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
