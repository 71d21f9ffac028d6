import { rm } from "node:fs/promises";
import type { Ledger } from "@bestir/core";
import { type Home, listFolder, type PtyClient } from "@bestir/machine";

/**
 * Removes what this host keeps for sessions that have been pruned. It goes by the retirement marks:
 * a folder of which the ledger merely knows nothing may be another bus's.
 */
export async function removeLeftovers(home: Home, pty: PtyClient, ledger: Ledger): Promise<void> {
  // The host may have gone away between storing an exit and releasing its terminal.
  for (const { id, session, exit } of [...pty.terminals.values()]) {
    if (session === null || exit === null || !ledger.retired.has(session.id)) continue;
    const fence = { id: session.id, epoch: Number.MAX_SAFE_INTEGER };
    await pty.call("release", { fence, terminal: id });
  }
  for (const id of await listFolder(home.sessions)) {
    if (ledger.retired.has(id)) await rm(home.session(id), { recursive: true, force: true });
  }
}
