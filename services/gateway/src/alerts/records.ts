import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { AlertRecord } from "@bestir/core";
import { type Home, listFolder, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";

const Stored = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  since: z.number(),
  fates: z.record(
    z.string(),
    z.looseObject({ at: z.number(), tries: z.number().int(), retryAt: z.number().nullable() }),
  ),
});

const folderOf = (home: Home): string => join(home.root, "alerts");
const fileOf = (channel: string): string => `${channel}.json`;

/** A channel that is off is forgotten, so that it is new when it is back. */
export async function forgetAllBut(home: Home, channels: readonly string[]): Promise<void> {
  const folder = folderOf(home);
  for (const name of await listFolder(folder)) {
    if (!channels.map(fileOf).includes(name)) await rm(join(folder, name), { force: true });
  }
}

/** Null for a channel that is new. */
export function readRecord(home: Home, channel: string): Promise<AlertRecord | null> {
  return readJson(join(folderOf(home), fileOf(channel)), Stored);
}

export function saveRecord(home: Home, channel: string, record: AlertRecord): Promise<void> {
  return writeJson(join(folderOf(home), fileOf(channel)), { ...record, v: FORMAT_VERSION });
}
