// What a person chose while a conversation ran. Claude Code lets a flag override it at a resume.
import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { ifPresent, linesOf } from "@bestir/machine";
import * as z from "zod";
import { sessionFile } from "../actual-environment.ts";
import { parseOrNull } from "../transcript.ts";
import { findTranscript } from "./transcript.ts";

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

export interface Choices {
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
    const row = MAY_HOLD_CHOICE.test(line) ? ChoiceRow.safeParse(parseOrNull(line)).data : null;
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
