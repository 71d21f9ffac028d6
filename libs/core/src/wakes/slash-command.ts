// opencode's plugin loads this file alone, so it imports nothing.

/** A name with a further slash or a dot in it is a path. */
const SLASH_COMMAND = /^\/([a-z][\w:-]*)(?:\s+|$)/i;
/** A command may have to fit in one argument of a process. A longer turn goes in as text. */
const TURN_LENGTH_MAX = 40_000;

export function isSlashCommand(prompt: string): boolean {
  return SLASH_COMMAND.test(prompt);
}

export interface SlashCommand {
  /** All that Bestir put before the command, which ends in the line that names its item. */
  readonly heading: string;
  /** The item's prompt, as in `/ship 42`. */
  readonly line: string;
  readonly name: string;
  readonly arguments: string;
}

/**
 * The command that a turn's item consists of, if it does. Only the first line that opens an item
 * counts, and a child's words cannot make such a line, since they are quoted.
 */
export function slashCommandIn(text: string): SlashCommand | null {
  const opening = /(?:^|\n)\[bestir item [a-z0-9-]+\] [^\n]*\n/.exec(text);
  if (opening === null || text.length > TURN_LENGTH_MAX) return null;
  const end = opening.index + opening[0].length;
  const line = text.slice(end).trimEnd();
  const [start = "", name] = SLASH_COMMAND.exec(line) ?? [];
  if (name === undefined) return null;
  return { heading: text.slice(0, end - 1), line, name, arguments: line.slice(start.length) };
}
