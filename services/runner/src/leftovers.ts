import { rm } from "node:fs/promises";
import { outOfMemory } from "@bestir/core";
import { callersSavedBefore, listFolder, removeCaller } from "@bestir/machine";
import type { RunnerParts } from "./parts.ts";

/** Far longer than a request takes. An environment that is still unclaimed by then never will be. */
export const UNCLAIMED_AFTER_MS = 5 * 60_000;

/**
 * Removes what this host keeps for sessions that have been pruned. It goes by the retirement marks:
 * a folder of which the ledger merely knows nothing may be another bus's.
 */
export async function removeLeftovers({ context, pty, replica }: RunnerParts): Promise<void> {
  const { home } = context;
  const { ledger } = replica;
  // The host may have gone away between storing an exit and releasing its terminal.
  for (const { id, session, exit } of [...pty.terminals.values()]) {
    if (session === null || exit === null || !ledger.retired.has(session.id)) continue;
    const fence = { id: session.id, epoch: Number.MAX_SAFE_INTEGER };
    await pty.call("release", { fence, terminal: id });
  }
  for (const id of await listFolder(home.sessions)) {
    if (ledger.retired.has(id)) await rm(home.session(id), { recursive: true, force: true });
  }

  // Environments are left by a repeated key, a request that was lost, or a session pruned before its launch.
  const old = await callersSavedBefore(home, Date.now() - UNCLAIMED_AFTER_MS);
  const unclaimed = new Set(old.filter((id) => !id.startsWith("schedule-")));
  if (unclaimed.size === 0) return;
  for (const { spec, receipt } of ledger.sessions.values()) {
    if (receipt === null) unclaimed.delete(spec.environment ?? "");
  }
  for (const { row } of outOfMemory(ledger)) unclaimed.delete(row.environment ?? "");
  for (const id of pty.terminals.keys()) unclaimed.delete(`terminal-${id}`);
  for (const id of unclaimed) await removeCaller(home, id);
}
