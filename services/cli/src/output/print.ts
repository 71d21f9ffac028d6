import { plainText } from "@bestir/core";

/** Told for new work or a message that a halt holds back. */
export const HALTED = "The fleet is halted, so it waits for `bestir halt off`.";

export interface OutputFlags {
  readonly json?: boolean;
}

/** Prints `value` for a program, or what `describe` makes of it for a person. */
export function print<T>(flags: OutputFlags, value: T, describe: (value: T) => string): void {
  const text = flags.json ? JSON.stringify(value) : describe(value);
  if (text !== "") process.stdout.write(`${text}\n`);
}

/** A line for the person at the terminal that is no part of a command's result. */
export function tell(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function complain(message: string): void {
  tell(
    `bestir: ${plainText(message)
      .trim()
      .replace(/\s*\n\s*/g, " ")}`,
  );
}
