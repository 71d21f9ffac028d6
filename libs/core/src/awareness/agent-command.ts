// What is remembered of some lines:
//
// - `KEY=secret claude --model=opus "fix it"`: `claude --model=opus`.
// - `cd api && /opt/bin/claude --resume ID`: `claude`.
// - `npx @anthropic-ai/claude-code --verbose`: That line, unchanged.
// - An alias or a script that runs Claude Code: `claude` and, on Linux, the flags of its process.
// - `claude --bare || claude --verbose`: `claude` and, on Linux, the flags of the process that
//   runs.
// - `claude --help`, `claude mcp list`: Nothing.
//
// Some flags take a list of values, and a prompt may follow the list. So after the first value,
// Bestir keeps further words only while they have the shape below. A one-word prompt of that shape,
// such as `/review` after `--add-dir`, is mistaken for a value.
//
// - Tools: `Name`, `Name(...)` or `mcp__name`, alone or joined by commas.
// - Folders: `.`, `..`, `~` or a path with a `/`, and no whitespace. Write `./lib` for `lib`.
// - Files for `--mcp-config`: The same, or a name that ends in `.json`.
import { AGENT_CLIS, type AgentCli, type FlagRule } from "@bestir/catalog";
import { COMMAND_LENGTH_MAX, TYPED_LINE_LENGTH_MAX } from "@bestir/protocol";
import { commandsIn, hasControlCharacters, quoteWord, type ShellWord } from "./shell-words.ts";

/** A launch with its prompt, its secrets and its choice of conversation taken out. */
export type AgentCommand = {
  cli: AgentCli;
  /** What starts the agent: "claude", or "npx @anthropic-ai/claude-code". */
  launcher: string;
  /** Each with its values, quoted for a shell. */
  flags: string[];
  /** The launcher and the flags. Recognising it again gives the same line. */
  line: string;
  /** True when the typed line holds differing launches, and cannot tell which of them runs. */
  ambiguous?: true;
};

/** Programs that run their arguments, each with those of its own flags that take a value. */
const WRAPPERS = new Map<string, readonly string[]>([
  ["env", ["-u", "--unset", "-C", "--chdir"]],
  ["exec", ["-a"]],
  ["nice", ["-n", "--adjustment"]],
  ["caffeinate", ["-t", "-w"]],
  ...["command", "time", "nohup", "noglob", "and", "or", "not"].map(
    (name) => [name, []] as [string, string[]],
  ),
]);
const PACKAGE_RUNNERS = ["npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx", "bun x"];
const PACKAGE = /^(?<name>(@[\w.-]+\/)?[\w.-]+)(@[\w.-]+)?$/;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const INFORMATION_FLAGS = new Set(["--help", "-h", "--version", "-v", "-V"]);

/**
 * The first agent that a typed line launches, or null when it launches none. Among launches that
 * differ it has no flags, as those of one that never ran could grant more than was meant.
 */
export function recogniseAgentCommand(typed: string): AgentCommand | null {
  const commands = commandsIn(typed.slice(0, TYPED_LINE_LENGTH_MAX));
  const [first, ...others] = commands.flatMap((words) => launchIn(words) ?? []);
  if (!first) return null;
  if (others.every(({ line }) => line === first.line)) return first;
  return { ...first, flags: [], line: first.launcher, ambiguous: true };
}

function launchIn(words: ShellWord[]): AgentCommand | null {
  const program = agentProgram(unwrapped(words));
  const flags = program && keptFlags(program.cli, program.args);
  if (!program || !flags) return null;
  const { cli, launcher } = program;
  const line = [launcher, ...flags].join(" ");
  // Part of a list of flags could grant more than the whole, so a long one is not cut.
  if (line.length > COMMAND_LENGTH_MAX) return { cli, launcher, flags: [], line: launcher };
  return { cli, launcher, flags, line };
}

function baseName(word: ShellWord | undefined): string {
  return word?.value.slice(word.value.lastIndexOf("/") + 1) ?? "";
}

function unwrapped(words: ShellWord[]): ShellWord[] {
  let valueFlags: readonly string[] | undefined;
  for (let index = 0; index < words.length; index++) {
    const value = words[index]?.value ?? "";
    if (valueFlags && value.startsWith("-")) {
      // `command -v claude` only asks where it is.
      if (INFORMATION_FLAGS.has(value)) return [];
      if (valueFlags.includes(value)) index++;
    } else if (!ASSIGNMENT.test(value)) {
      valueFlags = WRAPPERS.get(baseName(words[index]));
      if (!valueFlags) return words.slice(index);
    }
  }
  return [];
}

type AgentProgram = { cli: AgentCli; launcher: string; args: ShellWord[] };

function agentProgram(words: ShellWord[]): AgentProgram | null {
  const name = baseName(words[0]);
  const cli = AGENT_CLIS.find((candidate) => candidate.program === name);
  if (cli) return { cli, launcher: cli.program, args: words.slice(1) };
  const runner = PACKAGE_RUNNERS.find((text) =>
    [name, `${name} ${words[1]?.value}`].includes(text),
  );
  return runner ? packagedProgram(runner, words.slice(runner.split(" ").length)) : null;
}

/** The runner stays in the launcher, because whoever uses one may not have the agent installed. */
function packagedProgram(runner: string, words: ShellWord[]): AgentProgram | null {
  const launcher = [runner];
  for (let index = 0; index < words.length; index++) {
    const value = words[index]?.value ?? "";
    if (value === "-y" || value === "--yes") {
      if (!launcher.includes(value)) launcher.push(value);
    } else if (value === "-p" || value === "--package" || value.startsWith("--package=")) {
      const spec = value.includes("=") ? value.slice("--package=".length) : words[++index]?.value;
      if (!spec || !PACKAGE.test(spec)) return null;
      launcher.push(`--package=${spec}`);
    } else if (!value.startsWith("-")) {
      const name = PACKAGE.exec(value)?.groups?.name;
      const cli = AGENT_CLIS.find((each) => name && [each.npmPackage, each.program].includes(name));
      const rest = words.slice(index + 1);
      // npm takes for itself any flag that no `--` shields.
      const isNpm = runner === "npm exec";
      const args = isNpm && rest[0]?.value === "--" ? rest.slice(1) : rest;
      const text = [...launcher, ...(isNpm ? ["--"] : []), value].join(" ");
      return cli && text.length <= COMMAND_LENGTH_MAX ? { cli, launcher: text, args } : null;
    }
  }
  return null;
}

/** Null when the arguments ask for something other than a conversation. */
function keptFlags(cli: AgentCli, args: ShellWord[]): string[] | null {
  const kept: string[] = [];
  let sawPositional = false;
  for (let index = 0; index < args.length; index++) {
    const word = args[index];
    if (!word || word.value === "--") break;
    if (INFORMATION_FLAGS.has(word.value)) return null;
    if (!word.value.startsWith("-")) {
      if (!sawPositional && cli.chores.includes(word.value)) return null;
      sawPositional = true;
      continue;
    }
    const [name = ""] = word.value.split("=", 1);
    const rule = cli.flags[name];
    if (name !== word.value) {
      const value = { ...word, value: word.value.slice(name.length + 1) };
      const spelled = rule && takesValue(rule) ? rememberedValue(rule, value) : null;
      if (spelled !== null) kept.push(`${name}=${spelled}`);
    } else if (rule === "switch") {
      kept.push(name);
    } else if (rule !== "dropped-switch") {
      const values = valuesAfter(args, index, rule);
      index += values.length;
      const spelled = rule ? rememberedValues(rule, values) : [];
      if (spelled.length > 0) kept.push([name, ...spelled].join(" "));
    }
  }
  return kept;
}

function takesValue(rule: FlagRule): boolean {
  return rule !== "switch" && rule !== "dropped-switch";
}

function valuesAfter(args: ShellWord[], flagIndex: number, rule?: FlagRule): ShellWord[] {
  const takesMany = rule !== undefined && isList(rule);
  const values: ShellWord[] = [];
  for (let index = flagIndex + 1; takesMany || values.length === 0; index++) {
    const word = args[index];
    if (!word || word.value.startsWith("-")) break;
    values.push(word);
  }
  return values;
}

/** Ending such a process with the terminal that started it would cut off the agents in all others. */
export function isSharedDaemon([path = "", ...args]: readonly string[]): boolean {
  return AGENT_CLIS.some(
    ({ program, sharedDaemon }) =>
      path.endsWith(`/${program}`) && sharedDaemon?.test(args.join(" ")),
  );
}

/** Names under which settings hold credentials, prompts, or commands that may embed either. */
const PRIVATE_NAME =
  /key|token|secret|passw|credential|auth|bearer|cookie|header|prompt|instruction|command|hooks|helper|notify|mcp_?servers|(^|[^a-z])env($|[^a-z])/i;
/** Credentials that give themselves away: a well-known prefix, or a place in an address. */
const PRIVATE_TEXT =
  /\b(sk|xai|glpat|xox[a-z])-[\w-]{6}|\b(gh[pousr]|github_pat)_\w{6}|\bAKIA\w{12}|\beyJ[\w-]{10}|\bbearer\s|:\/\/[^/\s]*@|:\/\/\S*\?/i;

const TOOL = String.raw`([A-Z][A-Za-z0-9]*|mcp__[\w*-]+)(\(([^()]|\([^()]*\))*\))?`;
const PATH = String.raw`(~|\.\.?|(~|[\w.@-]*)/\S*)`;
/** What the values of each kind of list look like. */
const LIST_SHAPES: Partial<Record<FlagRule, RegExp>> = {
  tools: new RegExp(String.raw`^${TOOL}((, ?|(?<=\)) )${TOOL})*$`),
  folders: new RegExp(`^${PATH}$`),
  files: new RegExp(String.raw`^(${PATH}|\S+\.json|\s*\{.*)$`, "s"),
};

export function isList(rule: FlagRule): boolean {
  return rule in LIST_SHAPES;
}

/**
 * The spellings of those words after a flag that are kept. People put a prompt after a list, as in
 * `--add-dir ../lib "fix the build"`, so it ends at the first later word that has another shape.
 */
function rememberedValues(rule: FlagRule, words: ShellWord[]): string[] {
  const end = words.findIndex(
    ({ value, literal }, index) => index > 0 && literal && !LIST_SHAPES[rule]?.test(value),
  );
  const values = end === -1 ? words : words.slice(0, end);
  return values.flatMap((word) => rememberedValue(rule, word) ?? []);
}

/** How a remembered launch spells a flag's value, or null when the value must not be kept. */
function rememberedValue(rule: FlagRule, word: ShellWord): string | null {
  if (!word.literal || word.value.length > COMMAND_LENGTH_MAX) return null;
  const inline = word.value.trimStart().startsWith("{");
  if (inline && rule !== "settings") return null;
  const value = inline ? publicSettings(word.value) : word.value;
  if (value === null || hasControlCharacters(value) || PRIVATE_TEXT.test(value)) return null;
  if (!inline && isPrivateAssignment(value)) return null;
  if (!word.home) return quoteWord(value);
  return value.length <= "~/".length ? value : `~/${quoteWord(value.slice("~/".length))}`;
}

function isPrivateAssignment(value: string): boolean {
  const equals = value.indexOf("=");
  if (equals === -1) return false;
  const isTable = /[{[]/.test(value.slice(equals));
  return PRIVATE_NAME.test(isTable ? value : value.slice(0, equals));
}

/** Drops private settings one by one, since dropping all could lift a restriction on resume. */
function publicSettings(json: string): string | null {
  let pruned = false;
  let settings: object;
  try {
    settings = JSON.parse(json, (name, value: unknown) => {
      // A boolean hides nothing, and may be a restriction, as `disableAllHooks` is.
      if (typeof value === "boolean") return value;
      const isPrivate =
        PRIVATE_NAME.test(name) || (typeof value === "string" && PRIVATE_TEXT.test(value));
      pruned ||= isPrivate;
      if (isPrivate) return undefined;
      return Array.isArray(value) ? value.filter(() => true) : value;
    });
  } catch {
    // Text that does not parse cannot be shown to be free of secrets.
    return null;
  }
  if (pruned && Object.keys(settings).length === 0) return null;
  return pruned || hasControlCharacters(json) ? JSON.stringify(settings) : json;
}
