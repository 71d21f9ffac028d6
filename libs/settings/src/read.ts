import { dirname } from "node:path";
import { oneLine } from "@bestir/core";
import { Home } from "@bestir/machine";
import { likelyWord, SettingsFault, SettingsFile } from "./file.ts";

import { PRICES_KEY, readPrices } from "./prices.ts";
import { PROFILES_KEY, profileFaults } from "./profiles.ts";
import { SETTINGS, type Setting, type SettingName, type Settings } from "./table.ts";

const SHOWN_LENGTH_MAX = 80;
const NAMES = Object.keys(SETTINGS) as SettingName[];

/** A service keeps one environment, so no later edit of the file can change it or stop it. */
const files = new WeakMap<NodeJS.ProcessEnv, SettingsFile>();

/** The file as it was when this environment first asked for it. */
export function settingsFileOf(env: NodeJS.ProcessEnv): SettingsFile {
  const file = files.get(env) ?? new SettingsFile(Home.of(env).settings);
  files.set(env, file);
  return file;
}

/** A setting's value, and how it came by it. */
export interface Resolved {
  readonly setting: Setting;
  readonly source: "environment" | "file" | "default";
  /** As it was written. Null for a setting that has no default and was not given. */
  readonly given: unknown;
  /** Null too if there is a fault. */
  readonly value: unknown;
  readonly fault: string | null;
}

function resolve(env: NodeJS.ProcessEnv, setting: Setting): Resolved {
  const { key, variable, kind, secret } = setting;
  const file = settingsFileOf(env);
  const source = env[variable] ? "environment" : file.get(key) === undefined ? "default" : "file";
  const given = env[variable] || (file.get(key) ?? setting.default);
  const folder = source === "file" ? dirname(file.path) : undefined;
  const value = given === null ? null : kind.read(given, folder);
  if (given === null || value !== null) return { setting, source, given, value, fault: null };
  const where = source === "file" ? `${key} in ${file.path}` : variable;
  const shown = secret ? "not valid" : oneLine(JSON.stringify(given), SHOWN_LENGTH_MAX);
  const example = setting.default ? ` The default is ${setting.default}.` : "";
  const fault = `${where} is ${shown}. It takes ${kind.takes}.${example}`;
  return { setting, source, given, value, fault };
}

/** Every setting, and every mistake. Throws only for a file that cannot be read or parsed. */
export function inspectSettings(env: NodeJS.ProcessEnv): { all: Resolved[]; faults: string[] } {
  const file = settingsFileOf(env);
  if (file.fault !== null) throw new SettingsFault(file.fault);
  const all = NAMES.map((name) => resolve(env, SETTINGS[name]));
  const known = [...all.map(({ setting }) => setting.key), PROFILES_KEY, PRICES_KEY];
  const strangers = file.keys.flatMap((key) => {
    if (known.includes(key)) return [];
    const likely = likelyWord(key, known);
    const remedy = likely ? `Did you mean ${likely}?` : "`bestir config` lists the settings.";
    return `${file.path} sets "${oneLine(key, SHOWN_LENGTH_MAX)}", which is no setting. ${remedy}`;
  });
  const wrong = all.flatMap(({ fault }) => fault ?? []);
  return {
    all,
    faults: [...strangers, ...wrong, ...profileFaults(file), ...readPrices(file).faults],
  };
}

/** Every setting's value. Throws a `SettingsFault` that names the first mistake. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const { all, faults } = inspectSettings(env);
  if (faults[0] !== undefined) throw new SettingsFault(faults[0]);
  return Object.fromEntries(NAMES.map((name, index) => [name, all[index]?.value])) as Settings;
}

/** One setting's value, for a caller that a mistake in some other setting should not stop. */
export function readSetting<Name extends SettingName>(
  env: NodeJS.ProcessEnv,
  name: Name,
): Settings[Name] {
  const { value, fault } = resolve(env, SETTINGS[name]);
  if (fault !== null) throw new SettingsFault(fault);
  return value as Settings[Name];
}

/**
 * The environment with the flags that were given laid over it. So a flag outranks a variable and
 * the file, here and in the services that are started with the result.
 */
export function withFlags(
  env: NodeJS.ProcessEnv,
  flags: { readonly [Name in SettingName]?: string | number | boolean | null | undefined },
): NodeJS.ProcessEnv {
  const given = Object.entries(flags).flatMap(([name, value]) =>
    value === undefined || value === null
      ? []
      : [[SETTINGS[name as SettingName].variable, String(value)]],
  );
  return { ...env, ...Object.fromEntries(given) };
}
