import type { FlagRule } from "@bestir/catalog";
import { COMMAND_LENGTH_MAX } from "@bestir/protocol";
import { hasControlCharacters, quoteWord, type ShellWord } from "./shell-words.ts";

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
export function rememberedValues(rule: FlagRule, words: ShellWord[]): string[] {
  const end = words.findIndex(
    ({ value, literal }, index) => index > 0 && literal && !LIST_SHAPES[rule]?.test(value),
  );
  const values = end === -1 ? words : words.slice(0, end);
  return values.flatMap((word) => rememberedValue(rule, word) ?? []);
}

/** How a remembered launch spells a flag's value, or null when the value must not be kept. */
export function rememberedValue(rule: FlagRule, word: ShellWord): string | null {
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
