import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { ifPresent, listFolder } from "@bestir/host";
import { messageOf } from "@bestir/protocol";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";

export type Database = DatabaseSyncInstance;

/** A reader waits only while opencode recovers or closes its log. Past this, the read fails. */
const BUSY_WAIT_MAX_MS = 250;
/** A build from a channel other than the usual one has that channel in its file's name. */
const DATABASE_NAME = /^opencode(-.+)?\.db$/;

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
    // It is native code, which only those who use opencode need to load.
    const { DatabaseSync } = await import("@photostructure/sqlite");
    let database: Database | undefined;
    try {
      database = new DatabaseSync(path, { readOnly: true, timeout: BUSY_WAIT_MAX_MS });
      database.exec("begin");
      if (database.prepare("select 1 from session where id = ?").get(conversation)) {
        return read(database);
      }
    } catch (error) {
      throw new Error(`opencode's record in ${path} cannot be read: ${messageOf(error)}`);
    } finally {
      database?.close();
    }
  }
  return null;
}

async function databasePaths(env: NodeJS.ProcessEnv): Promise<string[]> {
  const data = env.XDG_DATA_HOME || join(env.HOME || homedir(), ".local", "share");
  const folder = join(data, "opencode");
  if (env.OPENCODE_DB) {
    const path = resolve(folder, env.OPENCODE_DB);
    return (await ifPresent(stat(path))) === null ? [] : [path];
  }
  const names = (await listFolder(folder)).filter((name) => DATABASE_NAME.test(name));
  // The usual name sorts last, and is tried first.
  return names.reverse().map((name) => join(folder, name));
}
