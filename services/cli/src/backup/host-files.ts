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
import { SettingsFault, SettingsFile, withoutSecrets } from "@bestir/settings";
import * as z from "zod";
import { tell } from "../output/print.ts";

/**
 * Reports that wait for the bus, last screens, and the records of agents that keep theirs here. A
 * session's environment holds API keys, so it is not among them.
 */
const KEPT = /^(spool\/[\w-]+\.json|sessions\/[a-z0-9-]+\/(screen\.txt|[\w-]+\.jsonl))$/;

interface HostFile {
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

// The settings in a backup. They are the user's own file, so a restore replaces none.

export const StoredSettings = z.object({ settings: z.string(), leftOut: z.array(z.string()) });
export type StoredSettings = z.infer<typeof StoredSettings>;

/** A half-made edit must not cost a night's backup. */
export function settingsToStore(home: Home): StoredSettings[] {
  const file = new SettingsFile(home.settings);
  try {
    if (!file.exists) return [];
    const { text, leftOut } = withoutSecrets(file);
    return [{ settings: text, leftOut }];
  } catch (error) {
    if (!(error instanceof SettingsFault)) throw error;
    tell(`The backup lacks your settings. ${error.message}`);
    return [];
  }
}

/** Gives what the user should know about it. */
export async function restoreSettings(
  home: Home,
  { settings, leftOut }: StoredSettings,
): Promise<string> {
  const present = await ifPresent(readFile(home.settings, "utf8"));
  const path =
    present === null || present === settings ? home.settings : `${home.settings}.restored`;
  await writeDurably(path, settings);
  if (path !== home.settings) return `Your settings stay as they are. The backup's are in ${path}.`;
  const lacking = ` They lack what may be secret, so set these again: ${leftOut.join(", ")}.`;
  return `The settings are back in ${path}.${leftOut.length > 0 ? lacking : ""}`;
}
