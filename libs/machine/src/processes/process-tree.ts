import { isSharedDaemon } from "@bestir/core";
import { noteVariables, thoseThatMayHave } from "./known-marks.ts";
import {
  endProcesses,
  isAlive,
  listProcesses,
  type ProcessIdentity,
  type ProcessRow,
  processReader,
  readEach,
} from "./processes.ts";

/** Time for an agent to finish writing its transcript. */
const END_GRACE_MS = 3_000;
/** A process can start another while it is being ended, so the search is repeated. */
const SWEEPS_MAX = 5;

/** Every process of a terminal inherits this variable, which finds those that lost their parent. */
export const TERMINAL_VARIABLE = "BESTIR_TERMINAL";

/**
 * Ends a process and its descendants. Given a `NAME=value` that only they can have inherited, or
 * several, it ends those that have lost their parent too. A daemon that serves other terminals
 * is left.
 */
export async function endProcessTree(
  mark: string | readonly string[] | null,
  root: ProcessIdentity | null,
  force: boolean,
): Promise<void> {
  for (let sweep = 0; sweep < SWEEPS_MAX; sweep++) {
    const members = await membersOf([mark ?? []].flat(), root);
    if (members.length === 0) return;
    if (force) await endProcesses(members, 0, ["SIGKILL"]);
    // An interactive shell ignores SIGTERM, and a daemon ignores SIGHUP.
    else await endProcesses(members, END_GRACE_MS, ["SIGTERM", "SIGHUP"]);
  }
}

async function membersOf(
  marks: readonly string[],
  root: ProcessIdentity | null,
): Promise<ProcessIdentity[]> {
  const { pids: all, commandLineOf, variablesOf } = await processReader();
  const pids = await thoseThatMayHave(all, marks);
  const isMarked = async (pid: number): Promise<boolean> => {
    const variables = await variablesOf(pid);
    noteVariables(pid, variables);
    return variables?.some((variable) => marks.includes(variable)) ?? false;
  };
  const found = marks.length > 0 ? await readEach(pids, isMarked) : [];
  const marked = pids.filter((_, at) => found[at]);
  // Most searches find nothing, and those need no list of who started whom.
  if (marked.length === 0 && (root === null || !(await isAlive(root)))) return [];

  const rows = (await listProcesses()).filter((row) => row.pid !== process.pid);
  const own: ProcessRow[] = [];
  for (const row of rows) {
    const isRoot = row.pid === root?.pid && row.born === root.born;
    if (isRoot) own.unshift(row);
    // The mark is read again, since the pid may have passed to another process meanwhile.
    else if (marked.includes(row.pid) && (await isMarked(row.pid))) own.push(row);
  }
  const members = withDescendants(own, rows);
  const daemons: ProcessRow[] = [];
  for (const row of members) if (isSharedDaemon(await commandLineOf(row.pid))) daemons.push(row);
  const spared = withDescendants(daemons, rows);
  return [...members].filter((row) => !spared.has(row));
}

function withDescendants(roots: ProcessRow[], rows: ProcessRow[]): Set<ProcessRow> {
  const family = new Set(roots);
  // A set's iterator also visits what is added on the way, which takes in every generation.
  for (const { pid } of family) {
    for (const row of rows) if (row.parent === pid) family.add(row);
  }
  return family;
}
