import type { Argument, Command, Option } from "commander";

export interface Candidate {
  readonly word: string;
  readonly about: string;
}

/** Candidates that only the shell or the fleet can list. */
export type Source = "files" | "folders" | "sessions" | "terminals" | "agents";

/** What may stand at the end of a command line. */
export interface Slot {
  /** As much of it as has been typed. */
  readonly typed: string;
  readonly candidates: readonly Candidate[];
  readonly source: Source | null;
}

/** By the name that a command gives a value, as in `--cwd <folder>`. */
const SOURCES: Readonly<Record<string, Source>> = {
  id: "sessions",
  terminal: "terminals",
  agent: "agents",
  folder: "folders",
  path: "files",
  file: "files",
};

/**
 * Works out from the program's own commands what may come next. `words` follow `bestir`, and the
 * last is the one being typed.
 */
export function slotAt(program: Command, words: readonly string[]): Slot {
  const typed = words.at(-1) ?? "";
  let command = program;
  let position = 0;
  let awaited: Option | undefined;
  for (const word of words.slice(0, -1)) {
    const below = position === 0 && command.commands.find((each) => each.name() === word);
    if (awaited !== undefined) awaited = undefined;
    else if (word === "--") return { typed, candidates: [], source: "files" };
    else if (word.startsWith("-") && word !== "-") awaited = optionWithValue(command, word);
    else if (below) command = below;
    else if (word !== "help" || command !== program) position++;
  }
  if (awaited !== undefined) return valueSlot(command, awaited, typed);

  const [, flag, value] = /^(--[^=]+)=(.*)$/s.exec(typed) ?? [];
  if (flag !== undefined) return valueSlot(command, optionWithValue(command, flag), value ?? "");

  const help = command.createHelp();
  if (typed.startsWith("-")) {
    const candidates = help
      .visibleOptions(command)
      .flatMap(({ long, description }) => (long ? [{ word: long, about: description }] : []));
    return { typed, candidates, source: null };
  }
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  const slot = valueSlot(command, argument, typed);
  const commands = (position === 0 ? help.visibleCommands(command) : []).map((each) => ({
    word: each.name(),
    about: each.description(),
  }));
  return { ...slot, candidates: [...commands, ...slot.candidates] };
}

function optionWithValue(command: Command, flag: string): Option | undefined {
  return command.options.find(
    ({ long, short, required }) => required && [long, short].includes(flag),
  );
}

function valueSlot(command: Command, value: Argument | Option | undefined, typed: string): Slot {
  if (value === undefined) return { typed, candidates: [], source: null };
  const name = "flags" in value ? (/<(\w+)/.exec(value.flags)?.[1] ?? "") : value.name();
  const candidates = (value.argChoices ?? []).map((word) => ({ word, about: "" }));
  const isTerminal = name === "id" && command.parent?.name() === "term";
  return { typed, candidates, source: isTerminal ? "terminals" : (SOURCES[name] ?? null) };
}
