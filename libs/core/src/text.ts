/** CSI, then the string sequences such as OSC up to their terminator, then two-byte escapes. */
const ESCAPE_SEQUENCE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it is there to find
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;
const LINE_BREAK = /\r\n?|[\v\f\x85\u2028\u2029]/g;
/** Controls, characters that reorder text, invisible tags, and halves of surrogate pairs. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|\p{Bidi_Control}|[\u{E0000}-\u{E007F}]|\p{Cs}/gu;
/** The same, with line and paragraph separators and the characters that have no width. */
const UNSEEN = new RegExp(`${UNPRINTABLE.source}|[\\u2028\\u2029\\u200b\\u2060\\ufeff]`, "gu");
const LISTED_NAMES_MAX = 5;
const CUT = " […] ";

/** Text that can do nothing to a terminal: only printable characters, tabs and line feeds. */
export function plainText(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "").replace(LINE_BREAK, "\n").replace(UNPRINTABLE, "");
}

/** For text that a person is to judge: whatever a terminal would act on or hide is spelt out. */
export function visibleText(text: string): string {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** At most `lengthMax` of plain text. Both ends are kept, since either may hold the point. */
export function excerpt(text: string, lengthMax: number): string {
  const plain = plainText(text).trim();
  if (plain.length <= lengthMax) return plain;
  const half = Math.floor((lengthMax - CUT.length) / 2);
  return plainText(plain.slice(0, half) + CUT + plain.slice(plain.length - half));
}

/** Whether `excerpt` may have left something out of this. */
export function isExcerpt(text: string): boolean {
  return text.includes(CUT);
}

export function oneLine(text: string, lengthMax: number): string {
  // Cut first: the text may be a whole prompt, and a listing asks this of every session.
  const start = text.trimStart().slice(0, lengthMax * 8);
  const line = plainText(start).replace(/\s+/g, " ").trim();
  return line.length <= lengthMax ? line : `${plainText(line.slice(0, lengthMax - 1))}…`;
}

/** Another agent's words as a quotation of at most `lengthMax`: each line behind `> `. */
export function quote(text: string, lengthMax: number): string {
  // Quoting can triple a text, so the excerpt shrinks until the quotation fits.
  for (let length = lengthMax; ; length = Math.floor(length * 0.8)) {
    const quoted = withoutMentions(excerpt(text, length)).replace(/^/gm, "> ");
    if (quoted.length <= lengthMax) return quoted;
  }
}

/** In a prompt, a word that starts with `@` makes an agent read that file without asking. */
export function withoutMentions(text: string): string {
  return text.replace(/(?<![A-Za-z0-9\\])@/g, "\\@");
}

/** A person's reason for a denial, where it has to reach the agent as a message of its own. */
export function denialMessage(reason: string): string {
  return `I denied your last request for permission. ${reason}`;
}

export function labelOf(name: string, id: string): string {
  return `${withoutMentions(JSON.stringify(plainText(name)))} (${id})`;
}

export function listOf(names: readonly string[]): string {
  const more = names.length - LISTED_NAMES_MAX;
  return names.slice(0, LISTED_NAMES_MAX).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

const UNITS_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1_000 } as const;

/** A duration as a person would write it, in the largest unit that is exact. */
export function spanOf(milliseconds: number): string {
  const exact = Object.entries(UNITS_MS).find(([, size]) => milliseconds % size === 0);
  return exact === undefined ? `${milliseconds}ms` : `${milliseconds / exact[1]}${exact[0]}`;
}
