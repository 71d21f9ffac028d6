import { COMMAND_LENGTH_MAX } from "@bestir/protocol";
import type { FlagRule } from "./agent-clis.ts";
import { hasControlCharacters, quoteWord, type ShellWord } from "./shell-words.ts";

/** Names under which settings hold credentials, prompts, or commands that may embed either. */
const PRIVATE_NAME =
  /key|token|secret|passw|credential|auth|bearer|cookie|header|prompt|instruction|command|hooks|helper|notify|mcp_?servers|(^|[^a-z])env($|[^a-z])/i;
/** Credentials that give themselves away: a well-known prefix, or a place in an address. */
const PRIVATE_TEXT =
  /\b(sk|xai|glpat|xox[a-z])-[\w-]{6}|\b(gh[pousr]|github_pat)_\w{6}|\bAKIA\w{12}|\beyJ[\w-]{10}|\bbearer\s|:\/\/[^/\s]*@|:\/\/\S*\?/i;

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
