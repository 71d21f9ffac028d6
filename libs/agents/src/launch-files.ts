import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PRIVATE_FILE_MODE, quickly, writeDurably } from "@bestir/machine";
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

/** A small file in Bestir's home in which an agent says how it is. Null if absent or not understood. */
export async function readNote<T>(
  path: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; writtenAt: number } | null> {
  const note = await quickly(() => readWithTime(path));
  const value = note === null ? undefined : schema.safeParse(parseOrNull(note.text)).data;
  return value === undefined || note === null ? null : { value, writtenAt: note.writtenAt };
}

function readWithTime(path: string): { text: string; writtenAt: number } {
  const file = openSync(path, "r");
  try {
    return { text: readFileSync(file, "utf8"), writtenAt: fstatSync(file).mtimeMs };
  } finally {
    closeSync(file);
  }
}
