import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { RELAYED_VARIABLE } from "@bestir/agents/relay";
import { decodeText } from "@bestir/machine";
import {
  messageOf,
  PROMPT_SIZE_MAX_BYTES,
  REPORT_SIZE_MAX_BYTES,
  Refusal,
  tooLarge,
} from "@bestir/protocol";
import { UsageError } from "./exit.ts";

const LIMITS_BYTES = {
  prompt: PROMPT_SIZE_MAX_BYTES,
  message: PROMPT_SIZE_MAX_BYTES,
  backlog: PROMPT_SIZE_MAX_BYTES,
  report: REPORT_SIZE_MAX_BYTES,
  question: REPORT_SIZE_MAX_BYTES,
  answer: REPORT_SIZE_MAX_BYTES,
  token: 64 * 1024,
};
export type TextKind = keyof typeof LIMITS_BYTES;

/**
 * The text from the command line, a file or standard input, which `-` stands for. Undefined if none
 * was named. `what` says what the text is, for messages.
 */
export async function readText(
  what: TextKind,
  argument: string | undefined,
  file?: string,
): Promise<string | undefined> {
  if (argument !== undefined && file !== undefined) {
    throw new UsageError(`Give the ${what} as an argument or with --file, not both.`);
  }
  if (file === "-" || argument === "-") return readStream(process.stdin, "standard input", what);
  if (file !== undefined && process.env[RELAYED_VARIABLE]) {
    throw new Refusal(`No file is read on behalf of a sandbox. Give the ${what} as - instead.`);
  }
  return file === undefined ? argument : readStream(createReadStream(file), file, what);
}

async function readStream(stream: Readable, origin: string, what: TextKind): Promise<string> {
  const limitBytes = LIMITS_BYTES[what];
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length;
      // Twice the limit allows for UTF-16. Reading stops here, however much more there is.
      if (size > 2 * limitBytes) throw new Refusal(tooLarge(what, limitBytes));
      chunks.push(chunk);
    }
    return decodeText(Buffer.concat(chunks)).replace(/\n+$/, "");
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      `Cannot read the ${what} from ${origin}: ${messageOf(error)}. Name a text file.`,
    );
  }
}

/**
 * Text may begin with a dash, as a list does, so commands that take text let unknown options through.
 * A word that really has the form of a flag is a mistake, and is not passed off as text.
 */
function refuseFlagsIn(words: readonly string[]): void {
  const flag = words.find((word) => /^--?[a-z][a-z-]*(=|$)/i.test(word));
  if (flag !== undefined) throw new UsageError(`unknown option '${flag}' (see --help)`);
}

/** The text that a command's last words spell. After `--`, anything goes. */
export function textIn(words: readonly string[]): string | undefined {
  if (!process.argv.includes("--")) refuseFlagsIn(words);
  const text = words.filter((word) => word !== "--");
  return text.length === 0 ? undefined : text.join(" ");
}

/** Splits the words of `PROMPT [-- AGENT_ARGS...]`. */
export function promptAndArguments(words: readonly string[]): {
  argument: string | undefined;
  args: string[];
} {
  // The parser may drop `--`, so the agent's arguments are counted off the raw command line.
  const dashes = process.argv.indexOf("--");
  const args = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  const own = words.slice(0, words.length - args.length).filter((word) => word !== "--");
  refuseFlagsIn(own);
  const [argument, ...extra] = own;
  if (extra.length === 0) return { argument, args };
  throw new UsageError("Put the prompt in quotes, and the agent's own arguments after `--`.");
}
