import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { decodeText } from "@bestir/machine";
import { firstIssue, messageOf, Refusal } from "@bestir/protocol";
import { CHOOSES_CONVERSATION } from "../refused-flags.ts";
import { parseOrNull } from "../transcript.ts";
import { anchoredAt, ClaudeSettings } from "./settings.ts";

const NEEDS_TERMINAL = "a session must stay in its terminal to be woken";

/** Flags that would take a session out of Bestir's reach, each with the reason. */
const REFUSED_FLAGS: ReadonlyMap<string, string> = new Map([
  ...["--resume", "-r", "--continue", "-c", "--session-id", "--fork-session", "--from-pr"].map(
    (flag) => [flag, CHOOSES_CONVERSATION] as const,
  ),
  ...["--print", "-p", "--bg", "--background", "--cloud", "--desktop", "--teleport", "--tmux"].map(
    (flag) => [flag, NEEDS_TERMINAL] as const,
  ),
  ["--no-session-persistence", "the transcript is the proof that a wake arrived"],
]);

/** Claude Code takes only the last of each, so the user's and Bestir's have to become one. */
const MERGED_FLAGS = ["--settings", "--append-system-prompt", "--append-system-prompt-file"];

/** The user's arguments, with those taken out that Bestir adds to. */
export interface OwnArguments {
  readonly rest: string[];
  readonly settings: ClaudeSettings;
  readonly systemPrompt: string[];
}

export async function readArguments(args: readonly string[], cwd: string): Promise<OwnArguments> {
  const rest: string[] = [];
  const systemPrompt: string[] = [];
  let settings: ClaudeSettings = {};
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, flag = word, inline] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    const reason = REFUSED_FLAGS.get(flag);
    if (reason !== undefined) throw new Refusal(`Leave out claude's ${flag}: ${reason}.`);
    if (!MERGED_FLAGS.includes(flag)) {
      rest.push(word);
      continue;
    }
    const value = inline ?? words.shift();
    if (value === undefined) throw new Refusal(`claude's ${flag} has no value. Give it one.`);
    if (flag === "--settings") settings = await readSettings(value, cwd);
    else systemPrompt.push(flag.endsWith("-file") ? await readText(flag, cwd, value) : value);
  }
  return { rest, settings, systemPrompt };
}

async function readSettings(value: string, cwd: string): Promise<ClaudeSettings> {
  const inline = value.trimStart().startsWith("{");
  const json = parseOrNull(inline ? value : (await readText("--settings", cwd, value)) || "{}");
  const parsed = ClaudeSettings.safeParse(json);
  if (parsed.success) return anchoredAt(inline ? cwd : dirname(resolve(cwd, value)), parsed.data);
  const problem = json === null ? "It is not JSON." : firstIssue(parsed.error);
  throw new Refusal(`Correct claude's --settings${inline ? "" : ` file ${value}`}. ${problem}`);
}

async function readText(flag: string, cwd: string, path: string): Promise<string> {
  try {
    return decodeText(await readFile(resolve(cwd, path)));
  } catch (error) {
    throw new Refusal(`Cannot read claude's ${flag} (${messageOf(error)}). Check the path.`);
  }
}
