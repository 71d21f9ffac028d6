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
export type AgentCli = {
  /** As in `AgentInfo.kind`. */
  kind: string;
  program: string;
  npmPackage?: string;
  flags: Readonly<Record<string, FlagRule>>;
  /** Subcommands that open no conversation. */
  chores: readonly string[];
  /** Matches the arguments of a daemon that one terminal starts, and all of them then use. */
  sharedDaemon?: RegExp;
  /** `blank` begins a conversation under a given id, for one that was never saved. */
  resume?: { idPattern: RegExp; exact: string; mostRecent: string; blank?: string };
};

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

function flags(byRule: Partial<Record<FlagRule, string>>): Record<string, FlagRule> {
  return Object.fromEntries(
    Object.entries(byRule).flatMap(([rule, names]) =>
      words(names).map((name) => [name, rule as FlagRule]),
    ),
  );
}

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

export const AGENT_CLIS: readonly AgentCli[] = [
  {
    kind: "claude",
    program: "claude",
    npmPackage: "@anthropic-ai/claude-code",
    flags: flags({
      switch: `--dangerously-skip-permissions --allow-dangerously-skip-permissions --bare
        --strict-mcp-config --verbose --ide --chrome --no-chrome --restricted --safe-mode --brief
        --disable-slash-commands --ax-screen-reader`,
      value: `--model --fallback-model --permission-mode --agent --effort --setting-sources
        --plugin-dir --autocompact`,
      tools: "--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools",
      folders: "--add-dir",
      settings: "--settings",
      files: "--mcp-config",
      "dropped-switch": "-c --continue -p --print --fork-session",
    }),
    chores: words(`accept-program agents attach auth auto-mode config doctor gateway import install
      kill logs mcp migrate-installer plugin plugins purge respawn rm setup-token stop ultrareview
      update upgrade`),
    resume: { idPattern: UUID, exact: "--resume", mostRecent: "--continue", blank: "--session-id" },
  },
  {
    kind: "codex",
    program: "codex",
    npmPackage: "@openai/codex",
    flags: flags({
      switch: `--yolo --dangerously-bypass-approvals-and-sandbox --full-auto --oss --search
        --approve-for-me --no-daemon --no-alt-screen`,
      value: `--model -m --config -c --profile -p --sandbox -s --ask-for-approval -a --add-dir`,
      "dropped-switch": "--last --all",
    }),
    chores:
      words(`app-server apply archive cloud completion debug delete doctor exec-server features
      help login logout mcp mcp-server plugin queue remote-control sandbox unarchive update`),
    sharedDaemon: /^app-server (.* --managed-daemon|daemon pid-update-loop)/,
    resume: { idPattern: UUID, exact: "resume", mostRecent: "resume --last" },
  },
  {
    kind: "opencode",
    program: "opencode",
    npmPackage: "opencode-ai",
    flags: flags({
      switch: "--auto --dangerously-skip-permissions --yolo --pure --mini",
      value: "--model -m --agent",
      "dropped-switch": "-c --continue --fork",
    }),
    chores: words(`acp agent auth completion db debug export github import mcp models plug plugin
      providers serve session stats uninstall upgrade web`),
    resume: { idPattern: /^ses_[a-z0-9]{1,64}$/i, exact: "--session", mostRecent: "--continue" },
  },
  {
    kind: "grok",
    program: "grok",
    flags: flags({
      switch: "--always-approve --no-plan --no-subagents --no-alt-screen",
      value: "--model -m --permission-mode --agent --reasoning-effort --effort",
      "dropped-switch": "-c",
    }),
    chores: words("login logout mcp update"),
    resume: { idPattern: UUID, exact: "--resume", mostRecent: "-c" },
  },
  { kind: "aider", program: "aider", flags: flags({ value: "--model" }), chores: [] },
  { kind: "goose", program: "goose", flags: {}, chores: words("configure info mcp update") },
  {
    kind: "gemini",
    program: "gemini",
    npmPackage: "@google/gemini-cli",
    flags: flags({ value: "--model -m" }),
    chores: words("extensions mcp"),
  },
  {
    kind: "cursor-agent",
    program: "cursor-agent",
    flags: flags({ value: "--model" }),
    chores: words("login logout mcp status update"),
  },
];

/** Ending such a process with the terminal that started it would cut off the agents in all others. */
export function isSharedDaemon([path = "", ...args]: readonly string[]): boolean {
  return AGENT_CLIS.some(
    ({ program, sharedDaemon }) =>
      path.endsWith(`/${program}`) && sharedDaemon?.test(args.join(" ")),
  );
}
