import { chooseAgent } from "@bestir/agents";
import { oneLine } from "@bestir/core";
import { Home } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import {
  inspectSettings,
  type Profile,
  profileNames,
  type Resolved,
  type SettingsFile,
  settingsFileOf,
} from "@bestir/settings";
import { EXIT } from "../exit.ts";
import { complain, type OutputFlags, print, table } from "../output/print.ts";

const MASK = "********";
const VALUE_LENGTH_MAX = 200;

export function config(flags: OutputFlags): void {
  const home = Home.of(process.env);
  const settings = inspectSettings(process.env);
  const file = settingsFileOf(process.env);
  const profiles = profilesIn(home, file);
  const faults = [...new Set([...settings.faults, ...profiles.faults])];
  const result = {
    home: home.root,
    file: { path: file.path, exists: file.exists },
    settings: settings.all.map(rowOf),
    // Only the names of a profile's variables, since their values may be secrets.
    profiles: profiles.sound.map((profile) => ({ ...profile, env: Object.keys(profile.env) })),
    faults,
  };
  print(flags, result, () => describe(file, settings.all, profiles.sound));
  for (const fault of faults) complain(fault);
  if (faults.length > 0) process.exitCode = EXIT.refused;
}

function rowOf({ setting: { key, variable, about, secret }, given, source }: Resolved) {
  return { key, variable, value: secret && given !== null ? MASK : given, source, about };
}

/** A profile must name a known agent, and may have a command only if that agent takes one. */
function profilesIn(home: Home, file: SettingsFile): { sound: Profile[]; faults: string[] } {
  const faults: string[] = [];
  const noting = <T>(read: () => T): T | null => {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      faults.push(error.message);
      return null;
    }
  };
  const names = noting(() => profileNames(file)) ?? [];
  const sound = names.flatMap((name) => noting(() => chooseAgent(home, name).profile) ?? []);
  return { sound, faults };
}

function describe(file: SettingsFile, settings: readonly Resolved[], profiles: Profile[]): string {
  const shown = (value: unknown): string =>
    oneLine(typeof value === "string" ? value : JSON.stringify(value), VALUE_LENGTH_MAX);
  const values = settings
    .map(rowOf)
    .map(({ key, variable, value, source }) => [
      key,
      source === "environment" ? `$${variable}` : source,
      value === null ? "" : shown(value),
    ]);
  const ways = profiles.map(({ name, agent, command = [], args, env }) => [
    name,
    shown(agent),
    shown(
      [...Object.keys(env).map((variable) => `${variable}=${MASK}`), ...command, ...args].join(" "),
    ),
  ]);
  return [
    `${file.path} ${file.exists ? "is the settings file." : "would be the settings file. There is none."}`,
    table([["SETTING", "FROM", "VALUE"], ...values]),
    ...(ways.length > 0 ? [table([["PROFILE", "AGENT", "WITH"], ...ways])] : []),
    "Running services keep the values that they started with. A profile is read for each new session.",
  ].join("\n\n");
}
