import { forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

export type ShellWord = {
  /** Without its quotes. */
  value: string;
  /** False when only the shell that ran it could know its value, as with `$MODEL`. */
  literal: boolean;
  /** True when it begins with a tilde that the shell expands. */
  home: boolean;
};

const NESTING_DEPTH_MAX = 32;
const BARE_WORD = /^[\w@+:,./-][\w@%+=:,./-]*$/;

/** The words of each command that a line runs, in order, without assignments and redirections. */
export function commandsIn(line: string): ShellWord[][] {
  const script = parse(line);
  // A line may be cut short, or use the syntax of zsh or fish. From the first error on, a value may
  // have run on into the next word.
  const errorAt = Math.min(...(script.errors ?? []).map(({ pos }) => pos));
  const commands: ShellWord[][] = [];
  const visit = (node: SyntaxNode, depth: number): void => {
    if (depth > NESTING_DEPTH_MAX || node.type === "Function" || node.type === "Word") return;
    if (node.type !== "Command") {
      forEachChild(node, (child) => visit(child, depth + 1));
    } else if (node.name) {
      const args = node.args.filter((arg) => arg.type === "Word");
      commands.push([node.name, ...args].map((word) => shellWord(word, word.end < errorAt)));
    }
  };
  visit(script, 0);
  return commands;
}

function shellWord(word: Word, sound: boolean): ShellWord {
  return {
    value: word.value,
    literal: sound && (word.parts ?? []).every(isLiteral),
    home: word.text.startsWith("~/") || word.text === "~",
  };
}

function isLiteral(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.every(isLiteral);
  // A bracket is far more often part of a model's name, as in `opus[1m]`, than a pattern.
  if (part.type === "Glob") return part.kind === "bracket";
  return part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
}

/** A line editor acts on these, inside quotes too, so a word that holds one cannot be typed. */
export function hasControlCharacters(text: string): boolean {
  return /\p{Cc}/u.test(text);
}

/**
 * Spells one word so that bash, zsh and fish all read it alike. Backslashes go outside the quotes
 * because fish, unlike the others, treats them as escapes inside.
 */
export function quoteWord(value: string): string {
  if (BARE_WORD.test(value)) return value;
  return `'${value.replace(/['\\]/g, "'\\$&'")}'`;
}
