// opencode opens its SQLite file with no busy timeout, and exits if it meets a lock just then. The
// first process to open such a file locks it to index its log, and the last to close it locks it to
// clear that log away. So a read here is never that first one, and no start is left to be either.
import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { ifPresent, isPresent, listFolder } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { actualEnvironment } from "../actual-environment.ts";

/** A reader waits only while opencode recovers or closes its log. Past this, the read fails. */
const BUSY_WAIT_MAX_MS = 1_000;
const BUSY_POLL_MS = 10;
/** What SQLite says meanwhile: BUSY, READONLY, CANTOPEN and PROTOCOL. */
const PASSING_CODES = [5, 8, 14, 15];
const PRIMARY_CODE_MASK = 0xff;
/** Far longer than opencode takes to open its file, even as one of many that start at once. */
const HOLD_MS = 120_000;
/** A build from a channel other than the usual one has that channel in its file's name. */
const DATABASE_NAME = /^opencode(-.+)?\.db$/;

const holds = new Map<string, { database: Database; timer: NodeJS.Timeout }>();

/**
 * Calls `read` on one snapshot of the SQLite file that holds a conversation, which needs no running
 * opencode. Null if none does.
 */
export async function inDatabaseOf<T>(
  env: NodeJS.ProcessEnv,
  conversation: string,
  read: (database: Database) => T,
): Promise<T | null> {
  for (const path of await databasePaths(env)) {
    const found = await patiently(() =>
      inSnapshot(path, (database) =>
        database.select(["id"], "select id from session where id = ?", conversation).length > 0
          ? { value: read(database) }
          : null,
      ),
    ).catch((error: unknown) => {
      throw new Error(`opencode's record in ${path} cannot be read: ${messageOf(error)}`);
    });
    if (found !== null) return found.value;
  }
  return null;
}

/**
 * Keeps opencode's file open for a while, so that any number can start and stop side by side with
 * none of them the first or the last. It holds no transaction, so it delays no write.
 */
export async function holdDatabases(env: NodeJS.ProcessEnv): Promise<void> {
  // What is wrong with a file that cannot be held is for opencode to say.
  for (const path of await databasePaths(env).catch(() => [])) {
    await patiently(() => hold(path)).catch(() => {});
  }
}

async function hold(path: string): Promise<void> {
  const database = await connect(path, "");
  try {
    database.exec("pragma schema_version");
  } catch (error) {
    database.close();
    throw error;
  }
  release(path);
  holds.set(path, { database, timer: setTimeout(release, HOLD_MS, path).unref() });
}

function release(path: string): void {
  const held = holds.get(path);
  holds.delete(path);
  clearTimeout(held?.timer);
  held?.database.close();
}

/** An unlocked read during which opencode wrote to the file. */
class Overtaken extends Error {}

async function inSnapshot<T>(path: string, read: (database: Database) => T): Promise<T> {
  const version = await versionOf(path);
  const [log, index] = await Promise.all(
    ["wal", "shm"].map((suffix) => ifPresent(stat(`${path}-${suffix}`))),
  );
  // With no log, the file is whole and needs no lock. If nobody has the log's index open,
  // `readonly_shm` makes a private one. Only a log that was copied without its index needs more.
  const unlocked = !log?.size;
  const database = await connect(path, unlocked ? "immutable=1" : index ? "readonly_shm=1" : "");
  const reading = (async (): Promise<T> => {
    try {
      database.exec("begin");
      return read(database);
    } finally {
      database.close();
    }
  })();
  await reading.catch(() => {});
  if (unlocked && (await versionOf(path)) !== version) throw new Overtaken("it keeps changing");
  return reading;
}

async function versionOf(path: string): Promise<string> {
  const { ino, size, mtimeMs } = await stat(path);
  return `${ino} ${size} ${mtimeMs}`;
}

async function patiently<T>(work: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + BUSY_WAIT_MAX_MS;
  for (;;) {
    const isLastTry = performance.now() > deadline;
    try {
      return await work();
    } catch (error) {
      const code = ((error as { errcode?: number }).errcode ?? 0) & PRIMARY_CODE_MASK;
      if (isLastTry || !(error instanceof Overtaken || PASSING_CODES.includes(code))) throw error;
    }
    await sleep(BUSY_POLL_MS);
  }
}

async function databasePaths(given: NodeJS.ProcessEnv): Promise<string[]> {
  const env = actualEnvironment(given);
  const data = env.XDG_DATA_HOME || join(env.HOME || homedir(), ".local", "share");
  const folder = join(data, "opencode");
  if (env.OPENCODE_DB) {
    const path = resolve(folder, env.OPENCODE_DB);
    return (await isPresent(path)) ? [path] : [];
  }
  const names = (await listFolder(folder)).filter((name) => DATABASE_NAME.test(name));
  // The usual name sorts last, and is tried first.
  return names.reverse().map((name) => join(folder, name));
}

/** A SQLite file, open for reading. */
export interface Database {
  /** These columns of each row that `sql` gives, with `value` for its one `?`. */
  select<Column extends string>(
    columns: readonly Column[],
    sql: string,
    value: string,
  ): Record<Column, unknown>[];
  exec(sql: string): void;
  close(): void;
}

/**
 * Opens a file with these URI parameters. It prepares no statement: the library frees one only when
 * it is garbage collected, and until then a closed connection keeps its files and its locks.
 */
async function connect(path: string, parameters: string): Promise<Database> {
  // It is native code, which only those who use opencode need to load.
  const { DatabaseSync } = await import("@photostructure/sqlite");
  const sqlite = new DatabaseSync(`${pathToFileURL(path)}?${parameters}`, { readOnly: true });
  let given = "";
  let answer = "";
  sqlite.function("given", { deterministic: true }, () => given);
  sqlite.function("answer", (rows: string) => {
    answer = rows;
    return null;
  });
  return {
    select(columns, sql, value) {
      given = value;
      const row = `json_object(${columns.map((name) => `'${name}', ${name}`).join()})`;
      sqlite.exec(`select answer(json_group_array(${row})) from (${sql.replace("?", "given()")})`);
      return JSON.parse(answer);
    },
    exec: (sql) => sqlite.exec(sql),
    close: () => sqlite.close(),
  };
}
