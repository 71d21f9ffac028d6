// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters

/** A paste, an escape sequence, or one character. */
const KEY =
  /\x1b\[200~.*?(?:\x1b\[201~|$)|\x1b\[M...|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1bO.|\x1b.|./gsu;
/** What a terminal sends by itself: answers to queries, and focus and mouse reports. */
const REPORT = /^\x1b(?:[\]P_].|\[(?:[?><M]|[\d;]*[IORnt]$|[\d;]*\$y$))/s;
const ENTER = /^(?:\r|\n|\x1b\[13(?:;1)?u)$/;
/** Ctrl-C and Ctrl-U, also as terminals send them once a program has asked for key reports. */
const DISCARD = /^(?:\x03|\x15|\x1b\[(?:99|117);5u|\x1b\[27;5;(?:99|117)~)$/;
const BACKSPACE = /^[\x7f\b]$/;
/** Esc, Ctrl-D, Ctrl-L, Ctrl-Z, Shift-Tab and sideways moves add nothing to a line. */
const INERT = /^(?:[\x1b\x04\x0c\x1a\x01\x05]|\x1b[[O][CDFHZ]|\x1b\[27u)$/;
const PRINTABLE = /^\P{Cc}$/u;

function keysIn(input: string): string[] {
  return (input.match(KEY) ?? []).filter((key) => !REPORT.test(key));
}

/** Whether a viewer's input comes from a person, and not only from their terminal. */
export function holdsKeys(input: string): boolean {
  return keysIn(input).length > 0;
}

export function holdsEnter(input: string): boolean {
  return keysIn(input).some((key) => ENTER.test(key));
}

/**
 * How many characters a person has typed and not yet entered. After a key that may bring in any
 * amount, such as Tab, Up or a paste, it is infinite until the line is entered or discarded.
 */
export function draftLengthAfter(length: number, input: string): number {
  return keysIn(input).reduce((before, key) => {
    if (ENTER.test(key) || DISCARD.test(key)) return 0;
    if (BACKSPACE.test(key)) return Math.max(before - 1, 0);
    if (INERT.test(key)) return before;
    return PRINTABLE.test(key) ? before + 1 : Infinity;
  }, length);
}
