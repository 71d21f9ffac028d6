import { parseDollars, parseDuration, parseSince, parseTokens } from "@bestir/core";
import { CHECK_FORMS, type Terms, type WorktreeRequest } from "@bestir/protocol";
import { type Command, InvalidArgumentError, Option } from "commander";

/** The flags that say what a session is held to. Every command that starts one takes them. */
export interface TermFlags {
  readonly check?: string[];
  readonly checkRetries?: number;
  readonly idleLimit?: number;
  readonly blockedGrace?: number;
  readonly maxLifetime?: number;
  readonly maxNudges?: number;
  readonly maxRevivals?: number;
  readonly maxTokens?: number;
  readonly maxCost?: number;
  readonly permissionTimeout?: number;
}

export function withCheckFlag(command: Command): Command {
  return command.option(
    "--check <check>",
    `what must hold before done is accepted; repeat it for each: ${CHECK_FORMS}`,
    repeatable,
  );
}

export function withTermFlags(command: Command): Command {
  return withCheckFlag(command.optionsGroup("What it is held to:"))
    .option("--check-retries <count>", "how often a failed check goes back to it", count)
    .option("--idle-limit <duration>", "how long it may have nothing to do or wait for", duration)
    .option("--blocked-grace <duration>", "how long it may stay blocked", duration)
    .option("--max-lifetime <duration>", "how long its work may take", duration)
    .option("--max-nudges <count>", "how often in a row it may be nudged", count)
    .option("--max-revivals <count>", "how often it is resumed after dying in mid-turn", count)
    .option(
      "--max-tokens <count>",
      "the tokens that its whole tree may use, like 500k or 20m",
      tokens,
    )
    .option("--max-cost <usd>", "the dollars that its whole tree may cost, at list prices", dollars)
    .addOption(permissionTimeoutOption())
    .optionsGroup("Options:");
}

export function permissionTimeoutOption(): Option {
  const about = "deny a permission request that nobody has answered in this time";
  return new Option("--permission-timeout <duration>", about).argParser(duration);
}

export function termsIn(flags: TermFlags): Terms {
  return {
    checks: flags.check,
    maxTokens: flags.maxTokens,
    maxCostUsd: flags.maxCost,
    exits: {
      idleMs: flags.idleLimit,
      blockedMs: flags.blockedGrace,
      lifetimeMs: flags.maxLifetime,
      nudges: flags.maxNudges,
      revivals: flags.maxRevivals,
      checkRetries: flags.checkRetries,
      permissionMs: flags.permissionTimeout,
    },
  };
}

export interface WorktreeFlags {
  readonly worktree?: boolean;
  readonly base?: string;
}

/** The flags that say where a session works, which a run and a schedule both take. */
export function withPlaceFlags(command: Command): Command {
  const about = "with --worktree: what the branch starts from (default: HEAD)";
  return command
    .addOption(envOption())
    .option("--worktree", "work in a new git worktree, on a branch of its own")
    .addOption(new Option("--base <ref>", about).implies({ worktree: true }));
}

export function withPullRequestFlags(command: Command): Command {
  return command
    .option("--pr", "land by way of a pull request on GitHub; it is done once that is merged")
    .option("--auto-merge", "have GitHub merge that once its rules are met; implies --pr");
}

export function withLandingFlags(command: Command): Command {
  return withPullRequestFlags(
    command.option("--land <branch>", "it is done once its work is checked and on this branch"),
  );
}

/** The flags for work in a repository, which a run and a schedule both take. */
export function withWorkFlags(command: Command): Command {
  return withLandingFlags(command)
    .option("--setup <command>", "make its worktree ready with this shell command")
    .option("--retries <count>", "how often it is started afresh after failing", count);
}

export function envOption(): Option {
  const about = "add a variable to those of this shell; repeat it for each";
  return new Option("--env <name=value>", about).argParser(
    (text, earlier: Record<string, string> | undefined) => {
      const [, name, value] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
      if (name !== undefined && value !== undefined) return { ...earlier, [name]: value };
      throw new InvalidArgumentError("Write NAME=VALUE.");
    },
  );
}

export function worktreeIn({ worktree, base }: WorktreeFlags): WorktreeRequest | undefined {
  return worktree ? { base } : undefined;
}

/** Reads a flag's value. `remedy` is for one of which `parse` makes nothing. */
function reader(parse: (text: string) => number | null, remedy: string): (text: string) => number {
  return (text) => {
    const value = parse(text);
    if (value !== null) return value;
    throw new InvalidArgumentError(remedy);
  };
}

export const duration = reader(parseDuration, "Write a duration like 90s, 20m or 2h.");
export const tokens = reader(parseTokens, "Write a number, like 200000, 500k or 20m.");
export const dollars = reader(parseDollars, "Write dollars, like 5 or 0.50.");
export const count = reader(
  (text) => (/^\d{1,9}$/.test(text) ? Number(text) : null),
  "Write a whole number.",
);
const since = reader(
  (text) => parseSince(text, Date.now()),
  "Write how long ago, like 12h, or a time, like 18:00 or 2027-01-31T09:00.",
);

export function sinceOption(about: string): Option {
  return new Option("--since <time>", `${about}, like 12h, 18:00 or 2027-01-31`).argParser(since);
}

export function keyOption(): Option {
  return new Option("--key <key>", "makes it safe to repeat: with the same key it happens once");
}

export const ONE_VALUE = "print one JSON value";
export const ID = "a session's id, a unique prefix of it, or its name";
export const FROM_FILE = "read the text from a file";

/** Adds a command that takes `--json`. A subcommand has it too if it was given to its parent. */
export function command(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option("--json", ONE_VALUE)
    .hook("preAction", (self, acting) => {
      if (self.opts().json) acting.setOptionValue("json", true);
    });
}

/** Reads a flag that may be repeated, and whose values may hold commas. */
export function repeatable(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** Reads a flag that may be repeated, or given a list with commas. */
export function several(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((word) => word.trim())].filter(Boolean);
}
