import { UsageError } from "./exit.ts";
import { refuseFlagsIn } from "./read-text.ts";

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
