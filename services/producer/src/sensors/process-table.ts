import { readdir, readFile, realpath } from "node:fs/promises";
import { basename } from "node:path";
import { failureOf, runProgram } from "@bestir/machine";
import { PATH_LENGTH_MAX } from "@bestir/protocol";
import { sharingReads } from "@bestir/runtime";
import * as z from "zod";

const PS_TIMEOUT_MS = 5000;

const Integer = z.string().transform(Number).pipe(z.int());
const ProcessRow = z.object({
  pid: Integer,
  name: z.string(),
  state: z.string(),
  group: Integer,
  /** The group in the foreground of the process's terminal. Zero or less when it has none. */
  foregroundGroup: Integer,
});
export type ProcessRow = z.infer<typeof ProcessRow>;

/** Both reject when the table cannot be read, and leave out processes that have ended. */
export type ProcessTable = {
  one(pid: number): Promise<ProcessRow | undefined>;
  /** Callers that overlap share one reading, so a fleet costs one listing. */
  all(): Promise<ProcessRow[]>;
};

const isAlive = (row: ProcessRow): boolean => !/^[ZX]/.test(row.state);

/** A name may hold spaces and brackets, so it runs to the last closing bracket. */
const STAT_LINE =
  /^(?<pid>\d+) \((?<name>.*)\) (?<state>\S) \S+ (?<group>\S+) \S+ \S+ (?<foregroundGroup>\S+) /s;

/** For Linux. */
export function procTable(): ProcessTable {
  async function one(pid: number): Promise<ProcessRow | undefined> {
    try {
      const line = await readFile(`/proc/${pid}/stat`, "utf8");
      const row = ProcessRow.parse(STAT_LINE.exec(line)?.groups);
      return isAlive(row) ? row : undefined;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // Where /proc hides other users' processes, they are no terminal's of ours.
      if (code === "ENOENT" || code === "ESRCH" || code === "EPERM") return undefined;
      throw error;
    }
  }
  const all = sharingReads(async () => {
    const rows: ProcessRow[] = [];
    for (const name of await readdir("/proc")) {
      const row = /^\d+$/.test(name) ? await one(Number(name)) : undefined;
      if (row) rows.push(row);
    }
    return rows;
  });
  return { one, all };
}

const PS_LINE =
  /^\s*(?<pid>\d+)\s+(?<group>\d+)\s+(?<foregroundGroup>-?\d+)\s+(?<state>\S+) +(?<name>.*)$/gm;

/** For macOS and the BSDs. */
export function psTable(env: NodeJS.ProcessEnv = process.env): ProcessTable {
  const columns = ["pid", "pgid", "tpgid", "stat", "comm"].flatMap((name) => ["-o", `${name}=`]);
  const all = sharingReads(async () => {
    const result = await runProgram("ps", ["-A", "-ww", ...columns], {
      env,
      timeoutMs: PS_TIMEOUT_MS,
    });
    if (result.kind !== "exited" || result.code !== 0) throw new Error(failureOf(result));
    const rows = [...result.stdout.matchAll(PS_LINE)].map(({ groups }) => ProcessRow.parse(groups));
    if (rows.length === 0) throw new Error("ps listed no process, not even itself");
    // macOS gives the whole path, and a dash before the name of a login shell.
    return rows
      .filter(isAlive)
      .map((row) => ({ ...row, name: basename(row.name).replace(/^-/, "") }));
  });
  return { all, one: async (pid) => (await all()).find((row) => row.pid === pid) };
}

/** The folder that a process is in, if that can be read and is not `known` under another name. */
export async function folderOtherThan(known: string, pid: number): Promise<string | null> {
  const [real, actual] = await Promise.all(
    [known, `/proc/${pid}/cwd`].map((path) => realpath(path).catch(() => null)),
  );
  return actual && actual !== real && actual.length <= PATH_LENGTH_MAX ? actual : null;
}
