// A repository's `.bestir.toml`, and whether a person has trusted what it says.

import { join } from "node:path";
import { parseDuration } from "@bestir/core";
import { derivedId, type Home, readJson, writeJson } from "@bestir/machine";
import {
  FORMAT_VERSION,
  firstIssue,
  PLAN_PARALLEL_DEFAULT,
  Refusal,
  RepositoryDefaults,
} from "@bestir/protocol";
import { stringify } from "smol-toml";
import * as z from "zod";
import { likelyWord, SettingsFile } from "./file.ts";

export const REPOSITORY_FILE = ".bestir.toml";

const Trust = z.object({ v: z.literal(FORMAT_VERSION), checkout: z.string(), content: z.string() });

/** As they stand, trusted or not. Null if the checkout has no such file. */
export function readRepositorySettings(checkout: string): RepositoryDefaults | null {
  const file = new SettingsFile(join(checkout, REPOSITORY_FILE));
  if (!file.exists) return null;
  if (file.fault !== null) throw new Refusal(file.fault);
  const known = Object.keys(RepositoryDefaults.shape);
  const unknown = file.keys.find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const meant = likelyWord(unknown, known);
    const remedy = meant === null ? `It takes ${known.join(", ")}.` : `Did you mean ${meant}?`;
    throw new Refusal(`${file.path} has no setting ${JSON.stringify(unknown)}. ${remedy}`);
  }
  const values = Object.fromEntries(file.keys.map((key) => [key, file.get(key)]));
  const { data, error } = RepositoryDefaults.safeParse({
    ...values,
    ...(typeof values.checks === "string" && { checks: [values.checks] }),
  });
  if (data === undefined) throw new Refusal(`${file.path}: ${firstIssue(error)}`);
  if (data.permission_timeout !== undefined && !parseDuration(data.permission_timeout)) {
    throw new Refusal(`${file.path}: permission_timeout takes a duration, such as "20m" or "2h".`);
  }
  return data;
}

/**
 * The settings of a repository, by its own checkout. Any change needs trusting again, the file's
 * removal included, or work that lands could take the checks away from the work after it.
 */
export async function trustedSettings(home: Home, checkout: string): Promise<RepositoryDefaults> {
  const settings = readRepositorySettings(checkout);
  const trusted = await readJson(trustPath(home, checkout), Trust);
  if (contentOf(settings) === (trusted?.content ?? contentOf(null))) return settings ?? {};
  const path = join(checkout, REPOSITORY_FILE);
  const standing =
    trusted === null
      ? "has not been trusted. Read it"
      : settings === null
        ? "was trusted, and has gone. Put it back or, if that is meant"
        : "has changed since it was trusted. Read it";
  throw new Refusal(`${path} ${standing}, then have a person run \`bestir trust\` in ${checkout}.`);
}

/** Trusts the file as it is now, or its absence. */
export async function trustRepository(home: Home, checkout: string): Promise<RepositoryDefaults> {
  const settings = readRepositorySettings(checkout);
  const trust = { v: FORMAT_VERSION, checkout, content: contentOf(settings) };
  await writeJson(trustPath(home, checkout), trust);
  return settings ?? {};
}

/** A file that says what each setting is for, with an example where it has no value. */
export function repositoryFileText(settings: RepositoryDefaults): string {
  const about: [keyof RepositoryDefaults, string, unknown][] = [
    ["setup", "Makes each new worktree ready, before any agent starts in it.", "npm ci"],
    ["checks", "What the work in every worktree must pass to be done.", ["cmd:npm test"]],
    ["land", "Where the tasks of a plan land. A plain `bestir run` lands nothing.", "main"],
    ["pr", "Whether they land by way of pull requests on GitHub.", true],
    ["auto_merge", "Whether GitHub then merges each once its rules are met.", true],
    ["agent", "The agent for the tasks of a plan.", "claude"],
    ["parallel", "How many of a plan's agents may live at once.", PLAN_PARALLEL_DEFAULT],
    ["permission_timeout", "Denies a permission request that nobody answers in this time.", "20m"],
  ];
  const entries = about.map(([key, comment, example]) => {
    const line = stringify({ [key]: settings[key] ?? example }).trim();
    return `# ${comment}\n${settings[key] === undefined ? "# " : ""}${line}\n`;
  });
  return entries.join("\n");
}

/** Comments, spacing and the order of keys do not count. */
function contentOf(settings: RepositoryDefaults | null): string {
  return JSON.stringify(Object.entries(settings ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)));
}

function trustPath(home: Home, checkout: string): string {
  return join(home.root, "trusted", `${derivedId(checkout)}.json`);
}
