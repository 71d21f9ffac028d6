import { readFile } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { decodeText, ifPresent, programPath } from "@bestir/machine";
import { firstIssue, messageOf, Refusal } from "@bestir/protocol";
import stripJsonComments from "strip-json-comments";
import * as z from "zod";
import { parseOrNull } from "../transcript.ts";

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
