import { oneLine } from "@bestir/core";
import {
  Home,
  inspectSettings,
  type Profile,
  profileNames,
  type Resolved,
  readProfile,
  SettingsFault,
  type SettingsFile,
  settingsFileOf,
} from "@bestir/host";
import { EXIT } from "../exit.ts";
import { complain, type OutputFlags, print } from "../output/print.ts";
import { table } from "../output/table.ts";

const MASK = "********";
const VALUE_LENGTH_MAX = 200;

interface Config {
  readonly home: string;
  readonly file: { path: string; exists: boolean };
  readonly settings: readonly ReturnType<typeof rowOf>[];
  /** Of a profile's variables, only the names. */
  readonly profiles: readonly (Omit<Profile, "env"> & { env: string[] })[];
  readonly faults: readonly string[];
}

export function config(flags: OutputFlags): void {
  const { all, faults } = inspectSettings(process.env);
  const file = settingsFileOf(process.env);
  const result: Config = {
    home: Home.of(process.env).root,
    file: { path: file.path, exists: file.exists },
    settings: all.map(rowOf),
    profiles: soundProfiles(file).map((profile) => ({ ...profile, env: Object.keys(profile.env) })),
    faults,
  };
  print(flags, result, describe);
  for (const fault of faults) complain(fault);
  if (faults.length > 0) process.exitCode = EXIT.refused;
}

function rowOf({ setting: { key, variable, about, secret }, given, source }: Resolved) {
  return { key, variable, value: secret && given !== null ? MASK : given, source, about };
}

/** The others are among the faults. */
function soundProfiles(file: SettingsFile): Profile[] {
  const unlessFaulty = <T>(read: () => T): T | null => {
    try {
      return read();
    } catch (error) {
      if (error instanceof SettingsFault) return null;
      throw error;
    }
  };
  const names = unlessFaulty(() => profileNames(file)) ?? [];
  return names.flatMap((name) => unlessFaulty(() => readProfile(file, name)) ?? []);
}

function describe({ file, settings, profiles }: Config): string {
  const shown = (value: unknown): string =>
    oneLine(typeof value === "string" ? value : JSON.stringify(value), VALUE_LENGTH_MAX);
  const values = settings.map(({ key, variable, value, source }) => [
    key,
    source === "environment" ? `$${variable}` : source,
    value === null ? "" : shown(value),
  ]);
  const ways = profiles.map(({ name, agent, command = [], args, env }) => [
    name,
    shown(agent),
    shown([...env.map((variable) => `${variable}=${MASK}`), ...command, ...args].join(" ")),
  ]);
  return [
    `${file.path} ${file.exists ? "is the settings file." : "would be the settings file. There is none."}`,
    table([["SETTING", "FROM", "VALUE"], ...values]),
    ...(ways.length > 0 ? [table([["PROFILE", "AGENT", "WITH"], ...ways])] : []),
    "Running services keep the values that they started with. A profile is read for each new session.",
  ].join("\n\n");
}
