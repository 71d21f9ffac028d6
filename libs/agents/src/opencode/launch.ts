// Starting opencode: the user's arguments and settings, and a start that fails.

import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { type LostRace, oneLine } from "@bestir/core";
import { decodeText, ifPresent, programPath } from "@bestir/machine";
import { firstIssue, messageOf, NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import stripJsonComments from "strip-json-comments";
import * as z from "zod";
import { CHOOSES_CONVERSATION } from "../launch.ts";
import { parseOrNull } from "../transcript.ts";
import type { Orders } from "./plugin/notes.ts";

export const NEEDS_PLUGIN = "Bestir reaches opencode through a plugin, which that keeps out";

/** Flags that would take a session out of Bestir's reach, each with the reason. */
const REFUSED_FLAGS: ReadonlyMap<string, string> = new Map([
  ["session", CHOOSES_CONVERSATION],
  ["continue", CHOOSES_CONVERSATION],
  ["fork", CHOOSES_CONVERSATION],
  ["prompt", "give the prompt to `bestir run`"],
  ["pure", NEEDS_PLUGIN],
  ["mini", NEEDS_PLUGIN],
]);

const VALUE = { type: "string" } as const;
const SWITCH = { type: "boolean" } as const;
const FLAGS = {
  session: { ...VALUE, short: "s" },
  continue: { ...SWITCH, short: "c" },
  model: { ...VALUE, short: "m" },
  agent: VALUE,
  auto: SWITCH,
} as const;

/** Refuses what cannot work, and gives the choices that the plugin must make on the user's behalf. */
export function readArguments(args: readonly string[]): Pick<Orders, "agent" | "model"> {
  const { tokens } = parseArgs({ args: [...args], options: FLAGS, strict: false, tokens: true });
  const choices: { agent?: string; model?: string } = {};
  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1];
    // A word after a flag that is not listed may be that flag's value.
    const mayBeValue = before?.kind === "option" && !(before.name in FLAGS) && !before.inlineValue;
    if (token.kind === "positional" && !mayBeValue) {
      throw new Refusal(
        `Leave out opencode's "${oneLine(token.value, NAME_LENGTH_MAX)}": a session takes only flags, and its folder comes from --cwd.`,
      );
    }
    if (token.kind !== "option") continue;
    const reason = REFUSED_FLAGS.get(token.name);
    if (reason) throw new Refusal(`Leave out opencode's ${token.rawName}: ${reason}.`);
    if (token.name !== "agent" && token.name !== "model") continue;
    if (!token.value) throw new Refusal(`opencode's ${token.rawName} has no value. Give it one.`);
    choices[token.name] = token.value;
  }
  return choices;
}

// opencode lays what two variables give over the user's files. If the user has set one already,
// Bestir's additions are merged with it.

export const BRIEFING_FILE = "bestir-briefing.md";
const PLUGIN_PROGRAM = "opencode-plugin";

const Config = z.looseObject({ instructions: z.array(z.string()).default([]) });

const Plugin = z.union([z.string(), z.tuple([z.string(), z.unknown()])]);
const TuiConfig = z.looseObject({
  plugin: z.array(Plugin).default([]),
  attention: z.looseObject({ sounds: z.record(z.string(), z.string()).optional() }).optional(),
});

/** For `OPENCODE_CONFIG_CONTENT`. Its instructions come after those in the user's files. */
export function configWith(briefing: string, env: NodeJS.ProcessEnv): string {
  const own = read("OPENCODE_CONFIG_CONTENT", env.OPENCODE_CONFIG_CONTENT ?? "", Config);
  // A stack that was started from inside a session has inherited that session's briefing.
  const instructions = own.instructions.filter((path) => basename(path) !== BRIEFING_FILE);
  return JSON.stringify({ ...own, instructions: [...instructions, briefing] });
}

/** For the file that `OPENCODE_TUI_CONFIG` names. Paths in the user's own keep their meaning. */
export async function tuiConfigFor(env: NodeJS.ProcessEnv, cwd: string): Promise<string> {
  if (!env.OPENCODE_TUI_CONFIG) return PLUGIN_ONLY;
  const path = resolve(cwd, env.OPENCODE_TUI_CONFIG);
  const source = `${path}, which OPENCODE_TUI_CONFIG names`;
  const text = await ifPresent(readFile(path).then(decodeText)).catch((error: unknown) => {
    throw new Refusal(`Cannot read ${source} (${messageOf(error)}). Check the path.`);
  });
  const own = read(source, text ?? "", TuiConfig);
  const anchor = (name: string): string => resolve(dirname(path), name);
  const specOf = (spec: string): string => (spec.startsWith(".") ? anchor(spec) : spec);
  const plugins = own.plugin
    .filter((plugin) => typeof plugin !== "string" || basename(plugin) !== `${PLUGIN_PROGRAM}.js`)
    .map((plugin) =>
      typeof plugin === "string" ? specOf(plugin) : [specOf(plugin[0]), plugin[1]],
    );
  const sounds = own.attention?.sounds ?? {};
  for (const [name, sound] of Object.entries(sounds)) {
    if (!sound.startsWith("file://")) sounds[name] = anchor(sound);
  }
  return JSON.stringify({ ...own, plugin: [...plugins, PLUGIN] });
}

const PLUGIN = pathToFileURL(programPath("runner", PLUGIN_PROGRAM)).href;
export const PLUGIN_ONLY: string = JSON.stringify({ plugin: [PLUGIN] });

/** As in opencode, comments and trailing commas are allowed. */
function read<T>(source: string, text: string, schema: z.ZodType<T>): T {
  const json = parseOrNull(stripJsonComments(text, { trailingCommas: true }).trim() || "{}");
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const problem = json === null ? "It is not JSON." : firstIssue(parsed.error);
  throw new Refusal(`Correct ${source}. ${problem}`);
}

// Copies that start together share a database, settings and caches, which each makes or upgrades
// with no lock. The loser's words vary, so any failed start may be a race unless it is known not to be.

/** The list of flags that answers a bad one, or the plugin's words for a bad `--agent` or `--model`. */
const REFUSAL = /\[(boolean|string|number)\]|opencode has no (agent|model) "/;
const DATABASE_IN_USE = /database is locked|Failed query/;

export function lostRaceToStart(lastWords: string): LostRace {
  if (REFUSAL.test(lastWords)) return "no";
  return DATABASE_IN_USE.test(lastWords) ? "likely" : "perhaps";
}
