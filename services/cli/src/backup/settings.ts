// The settings in a backup. They are the user's own file, so a restore replaces none.
import { readFile } from "node:fs/promises";
import { type Home, ifPresent, writeDurably } from "@bestir/machine";
import { SettingsFault, SettingsFile, withoutSecrets } from "@bestir/settings";
import * as z from "zod";
import { tell } from "../output/print.ts";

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
