import { parseArgs } from "node:util";
import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import { CHOOSES_CONVERSATION } from "../launch.ts";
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
