// An agent's sandbox lets nothing reach the bus or write to Bestir's home. So from inside one,
// `bestir` leaves its arguments in a file (`client.ts`), and a process outside runs the command as
// that session (`server.ts`). Files are the one way out that every sandbox can be told to allow.
//
// A request, `requests/ID.ready`, holds the folder, the number of arguments and each of them, all
// ended by NUL, and then standard input. The reply is `replies/ID.out`, `.err` and lastly `.code`.
// Agents outlive an upgrade, so a client and a server of different versions must agree on this.
import { join } from "node:path";

/** Well above the largest prompt, so that it is `bestir` which names that limit. */
export const TEXT_SIZE_MAX_BYTES = 8 * 1024 * 1024;
export const COMMAND_TIMEOUT_MS = 300_000;
/** Set for a command that runs on behalf of a sandbox. */
export const RELAYED_VARIABLE = "BESTIR_RELAYED";

/** The paths in a launch's folder. The sandbox may write only in `requests`. */
export function relayPaths(folder: string): Record<"requests" | "replies" | "bell", string> {
  const requests = join(folder, "requests");
  return { requests, replies: join(folder, "replies"), bell: join(requests, "bell") };
}
