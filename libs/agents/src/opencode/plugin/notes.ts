import { homedir } from "node:os";
import { join } from "node:path";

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

/** Each running opencode has `<pid>.json` here, which ties it to exactly one terminal. */
export function processFolder(env: NodeJS.ProcessEnv): string {
  return join(env.BESTIR_HOME || join(homedir(), ".bestir"), "opencode", "processes");
}

/** The key, in a `retry` part's metadata, of the time at which the provider said to come back. */
export const RESET_KEY = "bestirResetAt";
