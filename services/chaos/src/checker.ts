// The judge of a run. It imports nothing of Bestir's and asks Bestir nothing: all that it knows is
// which jobs were handed out, what the agents wrote in their transcripts, and the process table.
//
// It counts each job's number in the transcripts, and so does not trust a wake's id. Each row there
// names the process that wrote it. Two have run at once if the process table shows both, or if
// their rows interleave.
import { spawnSync } from "node:child_process";
import {
  closeSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statSync,
} from "node:fs";
import { join } from "node:path";
import * as z from "zod";

export interface Counts {
  /** Results that stand in their supervisor's transcript. */
  readonly wakes: number;
  readonly lost: number;
  /** Further copies of any result, job or notice. */
  readonly duplicated: number;
  /** Processes that ran beside an earlier one of the same session. */
  readonly doubleRevivals: number;
}

export interface Writer {
  readonly pid: number;
  readonly conversation: string;
}

class Watched {
  /** By conversation: how much of its transcript has been read. */
  readonly offsets = new Map<string, number>();
  readonly copies = new Map<string, number>();
  /** Every process that has written, by its pid and birth, in the order of their first rows. */
  readonly writers = new Map<string, Writer>();
  readonly doubles = new Set<string>();
  readonly owed = new Set<string>();
}

const Row = z.object({
  type: z.string(),
  text: z.string().default(""),
  pid: z.number().int().positive(),
  born: z.number(),
});
const MESSAGE_START = /^(?=\[bestir )/m;
const MESSAGE = /^\[bestir (\w+) (\S+)\]/;
/** Bestir's ids may be what is broken, so a message that names a job is known by that. */
const JOB = /\bjob-\d+\b/;
const FINDINGS_MAX = 20;

export class Checker {
  /** The first few things that went wrong, in words. */
  readonly findings: string[] = [];
  /** When an agent last heard something for the first time. */
  lastNewsAt: number = performance.now();
  readonly #counts = { wakes: 0, lost: 0, duplicated: 0, doubleRevivals: 0 };
  readonly #watched = new Map<string, Watched>();
  readonly #folder: string;

  /** `folder` holds one folder of transcripts for each session. */
  constructor(folder: string) {
    this.#folder = folder;
  }

  get counts(): Counts {
    return { ...this.#counts };
  }

  watch(session: string): void {
    this.#watched.set(session, new Watched());
  }

  /** The fleet has accepted this job, and so owes its result to the supervisor. */
  owe(supervisor: string, job: string): void {
    this.#watched.get(supervisor)?.owed.add(job);
  }

  hasHeard(supervisor: string, job: string): boolean {
    return this.#watched.get(supervisor)?.copies.has(`wake ${job}`) ?? false;
  }

  /** The latest process of each session, where that is running now. */
  agents(): Writer[] {
    return [...this.#watched.values()]
      .flatMap(({ writers }) => [...writers.values()].slice(-1))
      .filter(isRunning);
  }

  /** Reads what has been written since the last look. */
  look(): void {
    for (const [session, watched] of this.#watched) {
      const folder = join(this.#folder, session);
      for (const name of unlessMissing(() => readdirSync(folder)) ?? []) {
        if (!name.endsWith(".jsonl")) continue;
        const conversation = name.slice(0, -".jsonl".length);
        const offset = watched.offsets.get(conversation) ?? 0;
        if (statSync(join(folder, name)).size === offset) continue;
        const lines = wholeLines(join(folder, name), offset);
        watched.offsets.set(conversation, offset + lines.length);
        for (const row of lines.toString().split("\n").flatMap(rowIn)) {
          this.#noteWriter(session, watched, `${row.pid}@${row.born}`, { ...row, conversation });
          if (row.type === "input") this.#noteMessages(session, watched, row.text);
        }
      }
    }
  }

  /** Takes a last look at the sessions that are watched. What they have not heard by now is lost. */
  close(): void {
    this.look();
    for (const [session, { owed }] of this.#watched) {
      for (const job of owed) {
        if (this.hasHeard(session, job)) this.#counts.wakes++;
        else this.#find("lost", `Session ${session} never heard the result of ${job}.`);
      }
    }
    this.#watched.clear();
  }

  #noteMessages(session: string, { copies }: Watched, text: string): void {
    for (const message of text.split(MESSAGE_START)) {
      const [, kind, id] = MESSAGE.exec(message) ?? [];
      if (kind === undefined) continue;
      const key = `${kind} ${JOB.exec(message)?.[0] ?? id}`;
      const copy = (copies.get(key) ?? 0) + 1;
      copies.set(key, copy);
      if (copy === 1) this.lastNewsAt = performance.now();
      else this.#find("duplicated", `Session ${session} got copy ${copy} of ${key}.`);
    }
  }

  #noteWriter(session: string, watched: Watched, key: string, writer: Writer): void {
    const { writers, doubles } = watched;
    const { pid, conversation } = writer;
    const overlap = (later: string, earlierPid: number): void => {
      if (doubles.has(later)) return;
      doubles.add(later);
      const pids = `${earlierPid} and ${writers.get(later)?.pid}`;
      this.#find("doubleRevivals", `Session ${session} ran as processes ${pids} at once.`);
    };
    if (writers.has(key)) {
      // Only within one file is the order of the rows the order in which they were written.
      const [latest] = [...writers].findLast(([, w]) => w.conversation === conversation) ?? [key];
      if (latest !== key) overlap(latest, pid);
      return;
    }
    // A rival that runs both before and after the writer is seen to run has run beside it.
    const rival = [...writers.values()].find(
      (other) => other.pid !== pid && isRunning(other) && isRunning(writer) && isRunning(other),
    );
    writers.set(key, { pid, conversation });
    if (rival !== undefined) overlap(key, rival.pid);
  }

  #find(kind: Exclude<keyof Counts, "wakes">, finding: string): void {
    this.#counts[kind]++;
    if (this.findings.length < FINDINGS_MAX) this.findings.push(finding);
  }
}

/** An agent has its conversation's id among its arguments, which no heir to its pid will have. */
export function isRunning({ pid, conversation }: Writer): boolean {
  if (process.platform === "linux") {
    const args = unlessMissing(() => readFileSync(`/proc/${pid}/cmdline`, "utf8"));
    return args?.includes(conversation) ?? false;
  }
  const ps = spawnSync("/bin/ps", ["-ww", "-o", "args=", "-p", String(pid)], { encoding: "utf8" });
  if (ps.error !== undefined) throw ps.error;
  return ps.stdout.includes(conversation);
}

function wholeLines(path: string, offset: number): Buffer {
  const file = openSync(path, "r");
  try {
    const space = Buffer.alloc(fstatSync(file).size - offset);
    const read = space.subarray(0, readSync(file, space, 0, space.length, offset));
    return read.subarray(0, read.lastIndexOf("\n") + 1);
  } finally {
    closeSync(file);
  }
}

/** A row that a kill tore never entered the conversation. */
function rowIn(line: string): z.infer<typeof Row>[] {
  if (line === "") return [];
  try {
    return [Row.parse(JSON.parse(line))];
  } catch (error) {
    if (error instanceof SyntaxError) return [];
    throw error;
  }
}

function unlessMissing<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ESRCH") return null;
    throw error;
  }
}
