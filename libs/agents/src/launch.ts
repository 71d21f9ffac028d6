import { closeSync, fstatSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { HostedCli } from "@bestir/catalog";
import { PRIVATE_FILE_MODE, quickly, writeDurably } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import which from "which";
import type * as z from "zod";
import { jsonAs } from "./transcript.ts";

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
  const value = note === null ? undefined : jsonAs(schema, note.text);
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

/** The path of an agent's program, on the PATH that its session has. */
export async function findProgram(
  { program, npmPackage }: HostedCli,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const path = await which(program, { path: env.PATH ?? "", nothrow: true });
  if (path !== null) return path;
  throw new Refusal(
    `There is no \`${program}\` on the session's PATH. Install it (npm install -g ${npmPackage}), and try again from a shell that finds it.`,
  );
}

/** Why every agent's own flags for resuming are refused. */
export const CHOOSES_CONVERSATION = "Bestir chooses the conversation, and resumes it by itself";
