import { endProcesses, hasVariable, listProcesses, type ProcessIdentity } from "./processes.ts";

/** Time for an agent to finish writing its transcript. */
const END_GRACE_MS = 3_000;
/** A process can start another while it is being ended, so the search is repeated. */
const SWEEPS_MAX = 5;

/** Every process of a terminal inherits this variable, which finds those that lost their parent. */
export const TERMINAL_VARIABLE = "BESTIR_TERMINAL";

/**
 * Ends a process and its descendants. Given a `NAME=value` that only they can have inherited, it
 * ends those that have lost their parent too.
 */
export async function endProcessTree(
  mark: string | null,
  root: ProcessIdentity | null,
  force: boolean,
): Promise<void> {
  for (let sweep = 0; sweep < SWEEPS_MAX; sweep++) {
    const members = await membersOf(mark, root);
    if (members.length === 0) return;
    if (force) await endProcesses(members, 0, ["SIGKILL"]);
    // An interactive shell ignores SIGTERM, and a daemon ignores SIGHUP.
    else await endProcesses(members, END_GRACE_MS, ["SIGTERM", "SIGHUP"]);
  }
}

async function membersOf(
  mark: string | null,
  root: ProcessIdentity | null,
): Promise<ProcessIdentity[]> {
  const rows = (await listProcesses()).filter((row) => row.pid !== process.pid);
  const members = new Map<number, ProcessIdentity>();
  for (const row of rows) {
    const isRoot = row.pid === root?.pid && row.born === root.born;
    if (isRoot || (mark !== null && (await hasVariable(row.pid, mark)))) members.set(row.pid, row);
  }
  // A map's iterator also visits what is added on the way, which takes in every generation.
  for (const pid of members.keys()) {
    for (const row of rows) if (row.parent === pid) members.set(row.pid, row);
  }
  return [...members.values()];
}
