import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import * as z from "zod";
import { errorCode, listFolder } from "../files/files.ts";

/** A pid alone is not an identity: the system hands it out again, above all after a reboot. */
export const ProcessIdentity = z.object({ pid: z.number().int().positive(), born: z.string() });
export type ProcessIdentity = z.infer<typeof ProcessIdentity>;

export interface ProcessRow extends ProcessIdentity {
  readonly parent: number;
}

const EXIT_POLL_MIN_MS = 20;
/** Most processes go at once. Without /proc, each look at one that does not is a run of `ps`. */
const EXIT_POLL_MAX_MS = 500;
const KILL_WAIT_MS = 5_000;
/** Each holds a file open, and a process may be allowed as few as 256. */
const READS_AT_ONCE = 32;
let bootId: Promise<string> | undefined;

function hasProc(): boolean {
  return process.platform === "linux";
}

async function rowFromProc(pid: number): Promise<ProcessRow | null> {
  bootId ??= readFile("/proc/sys/kernel/random/boot_id", "utf8").then((id) => id.trim());
  let stat: string;
  try {
    stat = await readFile(`/proc/${pid}/stat`, "utf8");
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ESRCH") return null;
    throw error;
  }
  // The name, in parentheses, may hold anything. The state, parent, threads and birth follow.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  // A process shows as a zombie while its other threads still hold its files and ports.
  if (fields[0] === "Z" && Number(fields[17]) <= 1) return null;
  return { pid, parent: Number(fields[1]), born: `${await bootId}:${fields[19]}` };
}

/** The portable way, for systems without /proc: the words of each line that `ps` prints. */
async function ps(...args: string[]): Promise<string[][]> {
  const { stdout } = await promisify(execFile)("ps", args, {
    env: { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" },
    maxBuffer: 64 * 1024 * 1024,
  });
  return stdout.split("\n").map((line) => line.trim().split(/\s+/));
}

async function rowsFromPs(): Promise<ProcessRow[]> {
  const lines = await ps("-A", "-o", "pid=,ppid=,state=,lstart=");
  return lines.flatMap(([pid, parent, state, ...born]) =>
    state === undefined || state.startsWith("Z")
      ? []
      : [{ pid: Number(pid), parent: Number(parent), born: born.join(" ") }],
  );
}

/** Every living process. */
export async function listProcesses(): Promise<ProcessRow[]> {
  if (!hasProc()) return rowsFromPs();
  return (await readEach(await pidsInProc(), rowFromProc)).filter((row) => row !== null);
}

/** One at a time, each read would wait for several turns of a busy event loop. */
export async function readEach<T>(
  pids: readonly number[],
  read: (pid: number) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  for (let at = 0; at < pids.length; at += READS_AT_ONCE) {
    results.push(...(await Promise.all(pids.slice(at, at + READS_AT_ONCE).map(read))));
  }
  return results;
}

async function pidsInProc(): Promise<number[]> {
  return (await listFolder("/proc")).filter((name) => /^\d+$/.test(name)).map(Number);
}

/** Those of these pids that are alive. Without /proc, it costs one run of `ps` at most. */
async function rowsOf(pids: readonly number[]): Promise<ProcessRow[]> {
  if (hasProc()) return (await Promise.all(pids.map(rowFromProc))).filter((row) => row !== null);
  return pids.some(exists) ? (await rowsFromPs()).filter(({ pid }) => pids.includes(pid)) : [];
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) !== "ESRCH";
  }
}

/** Null when no living process has this pid. */
export async function identify(pid: number): Promise<ProcessIdentity | null> {
  const [row] = await rowsOf([pid]);
  return row ? { pid, born: row.born } : null;
}

export async function isAlive(target: ProcessIdentity): Promise<boolean> {
  return (await living([target])).length > 0;
}

async function living(targets: readonly ProcessIdentity[]): Promise<ProcessIdentity[]> {
  const rows = await rowsOf(targets.map(({ pid }) => pid));
  return targets.filter(({ pid, born }) =>
    rows.some((row) => row.pid === pid && row.born === born),
  );
}

/** What a process was started with, as set by an rc file or `NAME=value agent`. Null if it cannot be read. */
export async function environmentOfProcess(pid: number): Promise<NodeJS.ProcessEnv | null> {
  const variables = await visibleVariablesOf(pid);
  if (!variables?.length) return null;
  return Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s, 2)));
}

/** None for another user's process, or the kernel's. Null if the read failed, and might not again. */
function visibleVariablesOf(pid: number): Promise<string[] | null> {
  return readFile(`/proc/${pid}/environ`, "utf8").then(
    (environ) => environ.split("\0").filter(Boolean),
    (error: unknown) => (/^(EACCES|EPERM|ESRCH)$/.test(errorCode(error) ?? "") ? [] : null),
  );
}

/** A process's program and arguments, which may hold secrets. None where that cannot be read. */
export async function commandLineOf(pid: number): Promise<string[]> {
  const text = hasProc() ? await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "") : "";
  return text.split("\0").filter((word) => word !== "");
}

/** How to read the arguments and the variables of many processes. */
interface ProcessReader {
  readonly pids: readonly number[];
  commandLineOf(pid: number): Promise<string[]>;
  variablesOf(pid: number): Promise<string[] | null>;
}

/**
 * Without /proc, one run of `ps` reads them all. It prints a process's variables after its
 * arguments with nothing to tell them apart, so there each of the two lists holds both.
 */
export async function processReader(): Promise<ProcessReader> {
  if (hasProc())
    return { pids: await pidsInProc(), commandLineOf, variablesOf: visibleVariablesOf };
  const lines = await ps("axeww", "-o", "pid=,command=");
  const words = new Map(lines.map(([pid, ...rest]) => [Number(pid), rest]));
  const wordsOf = async (pid: number): Promise<string[]> => words.get(pid) ?? [];
  return { pids: [...words.keys()], commandLineOf: wordsOf, variablesOf: wordsOf };
}

/**
 * Sends `signals`, waits up to `graceMs` for the processes to go, and kills what is left. They are
 * signalled in order and in one go, so an agent that comes first cannot see its command end, and go on.
 */
export async function endProcesses(
  targets: readonly ProcessIdentity[],
  graceMs: number,
  signals: readonly NodeJS.Signals[] = ["SIGTERM"],
): Promise<void> {
  // A stopped process acts on no signal but SIGKILL until it is continued.
  const stubborn = await signalAndWait(targets, [...signals, "SIGCONT"], graceMs);
  const [survivor] = await signalAndWait(stubborn, ["SIGKILL"], KILL_WAIT_MS);
  if (survivor !== undefined) throw new Error(`Process ${survivor.pid} outlived SIGKILL.`);
}

/** Gives those that are still alive after the wait. */
async function signalAndWait(
  targets: readonly ProcessIdentity[],
  signals: readonly NodeJS.Signals[],
  waitMs: number,
): Promise<ProcessIdentity[]> {
  let left = await living(targets);
  // One that may not be signalled spares none of the others.
  let failure: unknown;
  for (const { pid } of left) {
    try {
      for (const signal of signals) process.kill(pid, signal);
    } catch (error) {
      if (errorCode(error) !== "ESRCH") failure ??= error;
    }
  }
  if (failure !== undefined) throw failure;
  const deadline = performance.now() + waitMs;
  for (let pollMs = EXIT_POLL_MIN_MS; ; pollMs = Math.min(pollMs * 1.5, EXIT_POLL_MAX_MS)) {
    left = await living(left);
    if (left.length === 0 || performance.now() >= deadline) return left;
    await sleep(pollMs);
  }
}
