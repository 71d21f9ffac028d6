import { oneLine } from "@bestir/core";
import { isReservedVariable, NAME_LENGTH_MAX } from "@bestir/protocol";
import * as z from "zod";
import { likelyWord, SettingsFault, type SettingsFile } from "./file.ts";
import { SETTINGS } from "./table.ts";

export const PROFILES_KEY = "profiles";

const NAME = new RegExp(`^[A-Za-z0-9][\\w-]{0,${NAME_LENGTH_MAX - 1}}$`);

const Word = z.string().regex(/^[^\0]*$/);
const Variable = z.union([Word, z.number(), z.boolean()]).transform(String);
const Fields = z.strictObject({
  agent: z.string().optional(),
  command: z.union([Word.min(1).transform((word) => [word]), z.array(Word).min(1)]).optional(),
  args: z.array(Word).default([]),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), Variable).default({}),
});
const TAKES: Readonly<Record<string, string>> = {
  agent: 'a kind of agent, such as "claude"',
  command: 'a program, such as "/opt/bin/claude" or ["mise", "exec", "--", "claude"]',
  args: 'a list of words in quotes, such as ["--model", "haiku"]',
  env: 'variables, such as { NAME = "value" }',
};

/** A named way to run an agent. It is read on the session's host, and stays there. */
export interface Profile extends Omit<z.infer<typeof Fields>, "agent"> {
  readonly name: string;
  /** The kind of agent that it runs. By default that is its own name. */
  readonly agent: string;
}

export function profileNames(file: SettingsFile): string[] {
  return Object.keys(tablesIn(file));
}

/** Null if the file has no profile of that name. A mistake in another one does not matter. */
export function readProfile(file: SettingsFile, name: string): Profile | null {
  const tables = tablesIn(file);
  if (!Object.hasOwn(tables, name)) return null;
  const where = `[${PROFILES_KEY}.${oneLine(name, NAME_LENGTH_MAX)}] in ${file.path}`;
  if (!NAME.test(name)) {
    throw new SettingsFault(`${where} needs another name, of letters, digits, - and _.`);
  }
  const { data, error } = Fields.safeParse(tables[name]);
  if (data === undefined) throw new SettingsFault(`${where} ${faultIn(error.issues[0])}`);
  const reserved = Object.keys(data.env).find(isReservedVariable);
  if (reserved === undefined) return { ...data, name, agent: data.agent ?? name };
  throw new SettingsFault(`${where} sets ${reserved}, which Bestir sets itself. Leave it out.`);
}

export function profileFaults(file: SettingsFile): string[] {
  const faultsOf = (read: () => unknown): string[] => {
    try {
      read();
      return [];
    } catch (error) {
      if (error instanceof SettingsFault) return [error.message];
      throw error;
    }
  };
  const ofAll = faultsOf(() => tablesIn(file));
  if (ofAll.length > 0) return ofAll;
  return profileNames(file).flatMap((name) => faultsOf(() => readProfile(file, name)));
}

function tablesIn(file: SettingsFile): Record<string, unknown> {
  const { data } = z.record(z.string(), z.unknown()).safeParse(file.get(PROFILES_KEY) ?? {});
  if (data !== undefined) return data;
  throw new SettingsFault(`Begin each profile in ${file.path} with [${PROFILES_KEY}.NAME].`);
}

/** It names keys and never values, which may be secrets. */
function faultIn(issue: z.core.$ZodIssue | undefined): string {
  if (issue?.code !== "unrecognized_keys") {
    const field = String(issue?.path[0]);
    return field in TAKES
      ? `has a wrong ${field}. It takes ${TAKES[field]}.`
      : "is not a table. Write that header on a line, and its keys below it.";
  }
  const key = oneLine(issue.keys[0] ?? "", NAME_LENGTH_MAX);
  // In TOML, whatever follows a table's header belongs to that table.
  if (Object.values(SETTINGS).some((setting) => setting.key === key)) {
    return `holds the setting ${key}. Move it above the first [${PROFILES_KEY}.NAME] line.`;
  }
  const fields = Object.keys(TAKES);
  const likely = likelyWord(key.replace(/^(env|arg)\w+$/, "$1"), fields);
  const remedy = likely ? `Did you mean ${likely}?` : `A profile takes ${fields.join(", ")}.`;
  return `has the unknown key "${key}". ${remedy}`;
}
