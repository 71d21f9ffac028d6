import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import { oneLine, quoteWord } from "@bestir/core";
import { derivedId, type Environment, type Home, isPresent, writeDurably } from "@bestir/machine";
import { NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import {
  likelyWord,
  type Profile,
  profileNames,
  readProfile,
  SettingsFile,
} from "@bestir/settings";
import which from "which";
import type { Adapter } from "./adapter.ts";
import { ADAPTERS, findAdapter } from "./registry.ts";

const EXECUTABLE_MODE = 0o700;

/** What an `--agent` names on this host. */
export interface AgentChoice {
  readonly adapter: Adapter;
  readonly profile: Profile | null;
}

/** It reads the file afresh, so a new profile needs no restart. */
export function chooseAgent(home: Home, name: string): AgentChoice {
  const file = new SettingsFile(home.settings);
  const profile = readProfile(file, name);
  const adapter = findAdapter(profile?.agent ?? name);
  const kinds = ADAPTERS.map(({ kind }) => kind);
  if (profile === null) {
    if (adapter !== null) return { adapter, profile };
    const known = [...new Set([...kinds, ...profileNames(file)])];
    const likely = likelyWord(name, known);
    throw new Refusal(
      `There is no agent "${oneLine(name, NAME_LENGTH_MAX)}". ${likely ? `Did you mean ${likely}? ` : ""}Use one of: ${known.join(", ")}.`,
    );
  }
  const where = `The profile ${name} in ${file.path}`;
  if (adapter === null) {
    throw new Refusal(`${where} needs agent = "KIND", with one of: ${kinds.join(", ")}.`);
  }
  if (kinds.includes(name) && adapter.kind !== name) {
    throw new Refusal(`${where} has the name of one agent and runs another. Rename it.`);
  }
  if (profile.command !== undefined && programOf(adapter) === undefined) {
    throw new Refusal(`${where} has a command, but ${adapter.kind} takes none. Leave it out.`);
  }
  return { adapter, profile: withFlagsAsArguments(profile, adapter) };
}

function programOf({ cli, standIn }: Adapter): string | undefined {
  return cli?.program ?? standIn;
}

/** Flags that `command` gives the agent itself must be checked, merged and resumed as `args` are. */
function withFlagsAsArguments(profile: Profile, { cli }: Adapter): Profile {
  const words = profile.command ?? [];
  const end = words.findIndex((word) => basename(word) === cli?.program) + 1;
  if (end === 0 || !words[end]?.startsWith("-")) return profile;
  return { ...profile, command: words.slice(0, end), args: [...words.slice(end), ...profile.args] };
}

/**
 * `base` with the profile's variables and then `added`, and with the profile's command standing in
 * for the agent's own.
 */
export async function environmentFor(
  home: Home,
  { adapter, profile }: AgentChoice,
  base: Environment,
  added: Environment = {},
): Promise<Environment> {
  if (profile === null) return base;
  const env = { ...base, ...profile.env, ...added };
  const own = (env.PATH ?? "").split(delimiter).filter((folder) => folder !== home.bin);
  const path = [home.bin, ...own].join(delimiter);
  const [program, ...words] = profile.command ?? [];
  const replaced = programOf(adapter);
  if (program === undefined || replaced === undefined) return { ...env, PATH: path };

  const named = program.includes("/")
    ? resolve(home.root, program.replace(/^~(?=\/)/, homedir()))
    : program;
  const found = await which(named, { path, nothrow: true });
  if (found === null) {
    throw new Refusal(
      `The profile ${profile.name} runs ${JSON.stringify(program)}, which is no program here. Give its path; for several words, write command = ["program", "word"].`,
    );
  }
  const folder = await standIn(home, replaced, [found, ...words]);
  return { ...env, PATH: `${folder}${delimiter}${path}` };
}

/**
 * A folder in which `name` runs `command`. An adapter finds its program on the PATH, so none needs
 * to know of profiles. The script takes its folder off again, so a wrapper can call the real one.
 */
async function standIn(home: Home, name: string, command: readonly string[]): Promise<string> {
  const folder = join(home.root, "profiles", derivedId(name, ...command));
  const path = join(folder, name);
  const script = [
    "#!/bin/sh",
    `own=${quoteWord(`${folder}${delimiter}`)}`,
    `case $PATH in *"$own"*) PATH=\${PATH%%"$own"*}\${PATH#*"$own"} ;; esac`,
    `exec ${command.map(quoteWord).join(" ")} "$@"\n`,
  ];
  if (!(await isPresent(path))) {
    await writeDurably(path, script.join("\n"), EXECUTABLE_MODE);
  }
  return folder;
}
