/**
 * How a flag is read, and whether a remembered launch keeps it. A flag that is not listed is
 * dropped together with the word after it, so a new flag can never leak a secret.
 */
export type FlagRule =
  | "switch"
  | "value"
  /** Tools' names or patterns. Like each list, it takes every word up to the next flag. */
  | "tools"
  /** A list of folders. */
  | "folders"
  /** A file's name, or JSON that may hold secrets. */
  | "settings"
  /** A list of files. Inline JSON in their place is dropped. */
  | "files"
  /** Takes no value, and would make a resumed agent do something other than resume. */
  | "dropped-switch";

/** The command line of one agent. */
export interface AgentCli {
  /** As in `--agent` and `AgentInfo.kind`. */
  readonly kind: string;
  /** Its name on the PATH. */
  readonly program: string;
  readonly npmPackage?: string;
  readonly flags: Readonly<Record<string, FlagRule>>;
  /** Subcommands that open no conversation. */
  readonly chores: readonly string[];
  /** Matches the arguments of a daemon that one terminal starts, and all of them then use. */
  readonly sharedDaemon?: RegExp;
  /** `blank` begins a conversation under a given id, for one that was never saved. */
  readonly resume?: { idPattern: RegExp; exact: string; mostRecent: string; blank?: string };
  /** The variables that say where it keeps its conversations. A resume needs the same ones. */
  readonly homeVariables?: readonly string[];
}

/** An agent that a session can run. */
export interface HostedCli extends AgentCli {
  readonly npmPackage: string;
  /** The exact versions that the conformance suite has passed with, oldest first. */
  readonly tested: readonly string[];
  /** Matches the variables that it sets for its commands, by which another would think it nested. */
  readonly nestingMarkers: RegExp;
  /** The variables that it sets inside its sandbox. */
  readonly sandboxMarkers?: readonly string[];
  /** For one whose sandbox is on by default: these make it run a command in there, and exit. */
  readonly sandboxArgs?: readonly string[];
  /** Whether it may stop at a dialog before its first turn, as to ask if a folder is trusted. */
  readonly asksAtStart: boolean;
}

export const UUID: RegExp = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export function flags(byRule: Partial<Record<FlagRule, string>>): Record<string, FlagRule> {
  return Object.fromEntries(
    Object.entries(byRule).flatMap(([rule, names]) =>
      words(names).map((name) => [name, rule as FlagRule]),
    ),
  );
}

export function words(text: string): string[] {
  return text.trim().split(/\s+/);
}
