// A process gets Bestir's variables when it starts, or never. On Linux they are remembered, so that a
// search for a mark reads only the processes that had it, and the new ones.
import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";

const OWN_PREFIX = "BESTIR_";
/** Between its fork and its exec, a process that is about to have a mark shows its parent's, or none. */
const SETTLED_AFTER_MS = 1_000;
/** Far fewer than there are pids, so that those handed out since the last search are known. */
const FORKS_MAX = 10_000;

interface Counters {
  readonly forks: number;
  readonly lastPid: number;
}

/** By pid: which of Bestir's variables it has, since when, and whether that has been seen to last. */
const known = new Map<number, { marks: readonly string[]; since: number; isSettled: boolean }>();
let counters: Counters = { forks: 0, lastPid: 0 };

/** Zeros where the system does not say. */
async function readCounters(): Promise<Counters> {
  const [stat = "", load = ""] = await Promise.all(
    ["stat", "loadavg"].map((name) => readFile(`/proc/${name}`, "utf8").catch(() => "")),
  );
  return {
    forks: Number(/^processes (\d+)/m.exec(stat)?.[1] ?? 0),
    lastPid: Number(/(\d+)\s*$/.exec(load)?.[1] ?? 0),
  };
}

/** Those of these pids, all that there are, which could have one of the marks. */
export async function thoseThatMayHave(
  pids: readonly number[],
  marks: readonly string[],
): Promise<readonly number[]> {
  const before = counters;
  const now = await readCounters();
  counters = now;
  const isKnown = before.forks > 0 && now.lastPid > 0 && now.forks - before.forks < FORKS_MAX;
  // Pids are handed out in rising order, and start low again at the top.
  const isNew = (pid: number): boolean =>
    now.lastPid >= before.lastPid
      ? pid > before.lastPid && pid <= now.lastPid
      : pid > before.lastPid || pid <= now.lastPid;
  const living = new Set(pids);
  for (const pid of known.keys()) {
    if (!isKnown || isNew(pid) || !living.has(pid)) known.delete(pid);
  }
  if (!marks.every((mark) => mark.startsWith(OWN_PREFIX))) return pids;
  return pids.filter((pid) => {
    const seen = known.get(pid);
    return !seen?.isSettled || seen.marks.some((mark) => marks.includes(mark));
  });
}

/** Takes in what has just been read of a process. A read that failed says nothing. */
export function noteVariables(pid: number, variables: readonly string[] | null): void {
  if (variables === null) return void known.delete(pid);
  const now = performance.now();
  const marks = variables.filter((variable) => variable.startsWith(OWN_PREFIX));
  const before = known.get(pid);
  const since = before && isDeepStrictEqual(before.marks, marks) ? before.since : now;
  known.set(pid, { marks, since, isSettled: now - since >= SETTLED_AFTER_MS });
}
