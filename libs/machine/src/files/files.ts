import { readdirSync, readFileSync } from "node:fs";
import { mkdir, open, readdir, readFile, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { firstIssue, messageOf, newerFormatIn, Refusal, withUnknownFields } from "@bestir/protocol";
import type * as z from "zod";

/** What Bestir stores includes prompts, keys and the right to run commands. */
export const PRIVATE_FILE_MODE = 0o600;
const PRIVATE_FOLDER_MODE = 0o700;

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

export const WORKING_FOLDER_GONE =
  "The current folder has been deleted. Change to one that exists.";

/** Whether Node failed to read the current folder, as it does for any relative path. */
export function isWorkingFolderGone(error: unknown): boolean {
  return errorCode(error) === "ENOENT" && messageOf(error).includes("uv_cwd");
}

/** Resolves a path from the current folder, and refuses if that has been deleted. */
export function wholePath(path: string): string {
  try {
    return resolve(path);
  } catch (error) {
    throw isWorkingFolderGone(error) ? new Refusal(WORKING_FOLDER_GONE) : error;
  }
}

/** Null for a file that does not exist. Every other failure is thrown: it is not an absence. */
export async function ifPresent<T>(read: Promise<T>): Promise<T | null> {
  try {
    return await read;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return null;
    throw error;
  }
}

/** Whether anything exists at the path. As with `ifPresent`, a failed look is thrown. */
export async function isPresent(path: string): Promise<boolean> {
  return (await ifPresent(stat(path))) !== null;
}

/**
 * For a small read on a wake's path, which takes less time than a hand-over to the thread pool would.
 * It is only for files in Bestir's home: on a dead mount elsewhere, it would stop the whole process.
 */
export function quickly<T>(read: () => T): Promise<T | null> {
  return ifPresent(new Promise<T>((resolve) => resolve(read())));
}

export async function makeFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: PRIVATE_FOLDER_MODE });
}

/** The names in a folder, sorted. None if it does not exist. */
export async function listFolder(path: string): Promise<string[]> {
  return ((await ifPresent(readdir(path))) ?? []).sort();
}

/** As `listFolder`, without the files that something else left there, such as `.DS_Store`. */
export async function listSubfolders(path: string): Promise<string[]> {
  const entries = (await ifPresent(readdir(path, { withFileTypes: true }))) ?? [];
  return entries.flatMap((entry) => (entry.isDirectory() ? entry.name : [])).sort();
}

export async function listFolderQuickly(path: string): Promise<string[]> {
  return ((await quickly(() => readdirSync(path))) ?? []).sort();
}

/**
 * Most commands write nothing, and start sooner without it. A process that lasts calls this at its
 * start, since an upgrade may replace the package before its first write.
 */
export async function loadWriter(): Promise<typeof import("write-file-atomic")> {
  return (await import("write-file-atomic")).default;
}

/** Writes by temp, fsync and rename, so that a crash leaves the old content or the new. */
export async function writeDurably(
  path: string,
  text: string,
  mode: number = PRIVATE_FILE_MODE,
): Promise<void> {
  const writeFileAtomic = await loadWriter();
  await makeFolder(dirname(path));
  await writeFileAtomic(path, text, { mode });
  const folder = await open(dirname(path), "r");
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

export function writeJson(path: string, value: unknown): Promise<void> {
  return writeDurably(path, `${JSON.stringify(value)}\n`);
}

export async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T | null> {
  return jsonFrom(path, await ifPresent(readFile(path, "utf8")), schema);
}

export async function readJsonQuickly<T>(path: string, schema: z.ZodType<T>): Promise<T | null> {
  return jsonFrom(path, await quickly(() => readFileSync(path, "utf8")), schema);
}

function jsonFrom<T>(path: string, text: string | null, schema: z.ZodType<T>): T | null {
  // Bestir never writes an empty file, and nothing is lost by writing over one.
  if (text === null || text === "") return null;
  let value: unknown;
  let problem: string;
  try {
    value = JSON.parse(text);
    const parsed = schema.safeParse(value);
    if (parsed.success) return withUnknownFields(parsed.data, value);
    problem = firstIssue(parsed.error);
  } catch (error) {
    problem = messageOf(error).replace(/\s+/g, " ");
  }
  const newer = newerFormatIn(value);
  if (newer !== null) throw new Refusal(`${path} is ${newer}. Upgrade Bestir to use it.`);
  throw new Refusal(
    `${path} is damaged or from a newer Bestir (${problem}). Restore or remove it.`,
  );
}
