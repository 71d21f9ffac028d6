import { Refusal } from "@bestir/protocol";
import { type Declaration, SETTINGS, type SettingName, type Settings } from "./table.ts";

/** Every setting's value. Throws a `Refusal` that names the first one that is wrong. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const names = Object.keys(SETTINGS) as SettingName[];
  return Object.fromEntries(names.map((name) => [name, readSetting(env, name)])) as Settings;
}

/** One setting's value, for a caller that a mistake in some other setting should not stop. */
export function readSetting<Name extends SettingName>(
  env: NodeJS.ProcessEnv,
  name: Name,
): Settings[Name] {
  const setting: Declaration = SETTINGS[name];
  const given = env[setting.variable] || setting.default;
  const value = given === null ? null : setting.kind.read(given);
  if (given === null || value !== null) return value as Settings[Name];
  const shown = setting.secret ? "not valid" : `"${given}"`;
  throw new Refusal(`${setting.variable} is ${shown}. It takes ${setting.kind.takes}.`);
}

/**
 * The environment with the flags that were given laid over it. So a flag outranks a variable and
 * the file, here and in the services that are started with the result.
 */
export function withFlags(
  env: NodeJS.ProcessEnv,
  flags: { readonly [Name in SettingName]?: string | number | boolean | undefined },
): NodeJS.ProcessEnv {
  const given = Object.entries(flags).flatMap(([name, value]) =>
    value === undefined ? [] : [[SETTINGS[name as SettingName].variable, String(value)]],
  );
  return { ...env, ...Object.fromEntries(given) };
}
