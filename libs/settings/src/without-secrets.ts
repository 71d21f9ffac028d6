import { stringify } from "smol-toml";
import * as z from "zod";
import { SettingsFault, type SettingsFile } from "./file.ts";

import { PRICES_KEY } from "./prices.ts";
import { PROFILES_KEY, profileNames, readProfile } from "./profiles.ts";
import { SETTINGS } from "./table.ts";

const Table = z.record(z.string(), z.unknown()).catch({});
/** In the words of a command line. */
const MAY_BE_SECRET = /key|token|secret|passw|credential|bearer|:\/\/[^/]*@/i;

export interface SafeSettings {
  readonly text: string;
  /** The keys whose values it lacks. */
  readonly leftOut: string[];
}

/**
 * The file, written afresh with only what is known to be no secret. Comments, unknown keys, the
 * alert command and profiles' variables can all hold one. Throws a `SettingsFault` if it is not TOML.
 */
export function withoutSecrets(file: SettingsFile): SafeSettings {
  if (file.fault !== null) throw new SettingsFault(file.fault);
  const open = Object.values(SETTINGS).filter(
    (one) => !one.secret && one !== SETTINGS.alertCommand,
  );
  const isOpen = (key: string): boolean =>
    key === PRICES_KEY || open.some((one) => one.key === key);
  const keys = file.keys.filter((key) => key !== PROFILES_KEY);
  const leftOut = keys.filter((key) => !isOpen(key));
  const values = Object.fromEntries(keys.filter(isOpen).map((key) => [key, file.get(key)]));

  const tables = Table.parse(file.get(PROFILES_KEY));
  const profiles = profileNames(file).map((name) => {
    const variables = Object.keys(readProfile(file, name)?.env ?? {});
    const fields = Object.entries(Table.parse(tables[name])).filter(([key]) => key !== "env");
    const doubtful = fields.filter(([, words]) => MAY_BE_SECRET.test(JSON.stringify(words)));
    const names = [...doubtful.map(([key]) => key), ...variables.map((one) => `env.${one}`)];
    leftOut.push(...names.map((key) => `${PROFILES_KEY}.${name}.${key}`));
    return [name, Object.fromEntries(fields.filter((field) => !doubtful.includes(field)))];
  });
  if (profiles.length > 0) values[PROFILES_KEY] = Object.fromEntries(profiles);
  const notes = leftOut.map((key) => `# The backup left out ${JSON.stringify(key)}.\n`);
  return { text: notes.join("") + stringify(values), leftOut };
}
