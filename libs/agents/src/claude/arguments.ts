import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { decodeText, ifPresent, linesOf } from "@bestir/machine";
import { messageOf, Refusal } from "@bestir/protocol";
import * as z from "zod";
import { sessionFile } from "../actual-environment.ts";
import { CHOOSES_CONVERSATION } from "../launch.ts";
import { jsonAs, parseOrNull } from "../transcript.ts";
import { findTranscript } from "./transcript.ts";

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

/** Claude Code takes only one of these, so the user's text and the briefing have to become one. */
const PROMPT_FLAGS = ["--append-system-prompt", "--append-system-prompt-file"];
const SKIP_PERMISSIONS = "--dangerously-skip-permissions";
const MAY_SKIP_PERMISSIONS = "--allow-dangerously-skip-permissions";

/** The user's arguments, with what they add to the system prompt taken out. */
export async function readArguments(
  args: readonly string[],
  cwd: string,
): Promise<{ rest: string[]; systemPrompt: string[] }> {
  const rest: string[] = [];
  const systemPrompt: string[] = [];
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, flag = word, inline] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    const reason = REFUSED_FLAGS.get(flag);
    if (reason !== undefined) throw new Refusal(`Leave out claude's ${flag}: ${reason}.`);
    if (flag !== "--settings" && !PROMPT_FLAGS.includes(flag)) {
      rest.push(word);
      continue;
    }
    const value = inline ?? words.shift();
    if (value === undefined) throw new Refusal(`claude's ${flag} has no value. Give it one.`);
    if (flag === "--settings") rest.push(flag, await checkedSettings(value, cwd));
    else systemPrompt.push(flag.endsWith("-file") ? await readText(flag, cwd, value) : value);
  }
  return { rest, systemPrompt };
}

/** Claude Code would stop at a dialog, which nobody might see. */
async function checkedSettings(value: string, cwd: string): Promise<string> {
  const inline = value.trimStart().startsWith("{");
  const text = inline ? value : (await readText("--settings", cwd, value)) || "{}";
  if (parseOrNull(text) !== null) return value;
  throw new Refusal(
    `Correct claude's --settings${inline ? "" : ` file ${value}`}. It is not JSON.`,
  );
}

async function readText(flag: string, cwd: string, path: string): Promise<string> {
  try {
    return decodeText(await readFile(resolve(cwd, path)));
  } catch (error) {
    throw new Refusal(`Cannot read claude's ${flag} (${messageOf(error)}). Check the path.`);
  }
}

/** A launch's arguments, with what a person has chosen since in place of the flags for the same. */
export function withChoices(args: readonly string[], { mode, model, effort }: Choices): string[] {
  let words = [...args];
  const replace = (flag: string, value: string | null): void => {
    const isOld = (word: string, index: number): boolean =>
      word === flag || word.startsWith(`${flag}=`) || words[index - 1] === flag;
    words = words.filter((word, index) => !isOld(word, index));
    if (value !== null) words.push(flag, value);
  };
  // The agent can write its own transcript, so that alone never turns all permission checks off.
  if (mode !== undefined && (mode !== "bypassPermissions" || args.includes(MAY_SKIP_PERMISSIONS))) {
    replace("--permission-mode", mode);
    words = words.map((word) => (word === SKIP_PERMISSIONS ? MAY_SKIP_PERMISSIONS : word));
  }
  if (model !== undefined) replace("--model", model);
  if (effort !== undefined) replace("--effort", effort);
  return words;
}

// What a person chose while a conversation ran. Claude Code lets a flag override it at a resume.

/** From the narrowest to the widest, each with the words that the screen's footer has for it. */
const MODES = [
  ["plan", "plan mode on"],
  ["dontAsk", "don't ask on"],
  ["default", "manual mode on"],
  ["acceptEdits", "accept edits on"],
  ["auto", "auto mode on"],
  ["bypassPermissions", "bypass permissions on"],
] as const;
type Mode = (typeof MODES)[number][0];
const FOOTER_LINES = 3;

interface Choices {
  mode?: Mode | undefined;
  /** Null for one that was picked from the menu. Claude Code has saved that in its own settings. */
  model?: string | null;
  effort?: string | null;
}

const ChoiceRow = z.object({
  isSidechain: z.literal(false).optional(),
  permissionMode: z.enum(MODES.map(([mode]) => mode)).optional(),
  message: z.object({ content: z.string() }).optional().catch(undefined),
});
const MAY_HOLD_CHOICE = /"permissionMode"|<command-name>\/model<|<local-command-stdout>Set /;
const MODEL_COMMAND = /^<command-name>\/model<.*<command-args>([\w.:/@[\]][\w.:/@[\]-]*)?/s;

export async function choicesIn(env: NodeJS.ProcessEnv, conversation: string): Promise<Choices> {
  const path = await findTranscript(env, conversation);
  const choices = path === null ? {} : await recordedChoices(path);
  const screen = sessionFile(env, "screen.txt");
  const saved = env.BESTIR_SESSION ? await ifPresent(stat(screen)) : null;
  if (saved === null || (path !== null && (await stat(path)).mtimeMs > saved.mtimeMs))
    return choices;
  // A change of mode is written only at the next prompt or a clean exit, so after a kill the screen
  // alone has it. The model's words are on that screen too, so it can narrow and never widen.
  const footer = (await readFile(screen, "utf8"))
    .trimEnd()
    .split("\n")
    .slice(-FOOTER_LINES)
    .join("\n");
  const [mode] =
    MODES.find(([name, shown]) => name === choices.mode || footer.includes(shown)) ?? [];
  const isNarrower = choices.mode !== undefined || mode === "plan" || mode === "default";
  return isNarrower ? { ...choices, mode } : choices;
}

async function recordedChoices(path: string): Promise<Choices> {
  const choices: Choices = {};
  let askedFor: string | null = null;
  for await (const line of linesOf(createReadStream(path))) {
    const row = MAY_HOLD_CHOICE.test(line) ? jsonAs(ChoiceRow, line) : null;
    if (!row) continue;
    choices.mode = row.permissionMode ?? choices.mode;
    const text = row.message?.content ?? "";
    const command = MODEL_COMMAND.exec(text);
    if (command !== null) askedFor = command[1] ?? null;
    if (text.startsWith("<local-command-stdout>Set model to ")) choices.model = askedFor;
    const effort = /^<local-command-stdout>Set effort level to (\w+)/.exec(text)?.[1];
    if (effort !== undefined) choices.effort = effort;
  }
  return choices;
}
