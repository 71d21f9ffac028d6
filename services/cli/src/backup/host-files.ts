import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  type Home,
  ifPresent,
  isPresent,
  listFolder,
  listSubfolders,
  writeDurably,
} from "@bestir/machine";

/**
 * Reports that wait for the bus, last screens, and the records of agents that keep theirs here. A
 * session's environment holds API keys, so it is not among them.
 */
const KEPT = /^(spool\/[\w-]+\.json|sessions\/[a-z0-9-]+\/(screen\.txt|[\w-]+\.jsonl))$/;

export interface HostFile {
  /** Its path within the home. */
  readonly file: string;
  readonly data: string;
}

export function isKeptFile(path: string): boolean {
  return KEPT.test(path);
}

export function spooledFiles(home: Home): AsyncGenerator<HostFile> {
  return filesIn(home, "spool");
}

export async function* sessionFiles(home: Home): AsyncGenerator<HostFile> {
  for (const id of await listSubfolders(home.sessions)) {
    if (isKeptFile(`sessions/${id}/screen.txt`)) yield* filesIn(home, `sessions/${id}`);
  }
}

/** A file that is there already is at least as new, and stays. */
export async function restoreFile(home: Home, { file, data }: HostFile): Promise<void> {
  const path = join(home.root, file);
  if (!(await isPresent(path))) await writeDurably(path, data);
}

async function* filesIn(home: Home, folder: string): AsyncGenerator<HostFile> {
  for (const name of await listFolder(join(home.root, folder))) {
    const file = `${folder}/${name}`;
    const data = isKeptFile(file) ? await ifPresent(readFile(join(home.root, file), "utf8")) : null;
    if (data !== null) yield { file, data };
  }
}
