import { UNASKED_COMMANDS } from "../../briefing.ts";
import type { PermissionRequest, Rule } from "./api.ts";

/** Whether opencode is asking about nothing but the `bestir` commands that need no asking. */
export function isOwnCommand({ permission, patterns }: PermissionRequest): boolean {
  const isListed = (command: string): boolean =>
    UNASKED_COMMANDS.some((pattern) => wildcard(pattern).test(command));
  return permission === "bash" && patterns.length > 0 && patterns.every(isListed);
}

/** Whether the user has a rule that names such a command, and so wants to be asked about it. */
export function isAskedFor({ patterns }: PermissionRequest, rules: readonly Rule[]): boolean {
  return rules.some(
    ({ action, pattern }) =>
      action === "ask" &&
      pattern.includes("bestir") &&
      patterns.some((command) => wildcard(pattern).test(command)),
  );
}

/** As opencode reads it: `a *` also matches a bare `a`. */
function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("?", ".");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replace(/ \.\*$/, "( .*)?")}$`, "s");
}
