import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent, PRIVATE_FILE_MODE, writeDurably } from "@bestir/host";
import type * as z from "zod";
import { parseOrNull } from "./transcript.ts";

/** Writes a file for one launch and gives its path. */
export async function writeLaunchFile(
  folder: string,
  name: string,
  text: string,
  mode: number = PRIVATE_FILE_MODE,
): Promise<string> {
  const path = join(folder, name);
  await writeDurably(path, text, mode);
  return path;
}

/** A small file in which an agent says how it is, with its time. Null if absent or not understood. */
export async function readNote<T>(
  path: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; writtenAt: number } | null> {
  const text = await ifPresent(readFile(path, "utf8"));
  const value = text === null ? undefined : schema.safeParse(parseOrNull(text)).data;
  const stats = value === undefined ? null : await ifPresent(stat(path));
  return value === undefined || stats === null ? null : { value, writtenAt: stats.mtimeMs };
}
