// What is wrong with a form that starts a session: at which field, and in the form's own words.
import { Checks, HostName, NAME_LENGTH_MAX, operations } from "@bestir/protocol";
import { listOf, oneLine } from "../text.ts";

export interface StartForm {
  readonly prompt: string;
  readonly name: string;
  readonly agent: string;
  readonly cwd: string;
  readonly host: string;
  /** One on each line. */
  readonly checks: string;
  readonly worktree: boolean;
}

export type StartFaults = { readonly [Field in keyof StartForm]?: string | undefined };

/** By what a refusal names, the field that it is about. The first that matches counts. */
const FIELD_SIGNS: readonly (readonly [RegExp, keyof StartForm])[] = [
  [/--cwd\.$|^The repository at /, "cwd"],
  [/--host\b|^Host \S+ was removed/, "host"],
  [/^There is no agent |^The profile |on the session's PATH/, "agent"],
  [/\bchecks?\b|for a review/, "checks"],
  [/\bworktree\b/, "worktree"],
];

const FLAG_WORDS: readonly (readonly [RegExp, string])[] = [
  [/^--worktree/, "A worktree"],
  [/--cwd(?=\.$)/, "folder"],
  [/ \(check --host, if you gave one\)/, ""],
  [/--host\b/, "host"],
];

export function checksIn({ checks }: StartForm): string[] {
  return checks.split("\n").flatMap((line) => line.trim() || []);
}

/** What can be told without asking. `hosts` is null if they are not known. */
export function faultsOfForm(form: StartForm, hosts: readonly string[] | null): StartFaults {
  const fields = operations.dispatch.request.shape;
  const [name, cwd, host] = [form.name.trim(), form.cwd.trim(), form.host.trim()];
  const isHost = hosts?.includes(host) ?? HostName.safeParse(host).success;
  const others = hosts?.length ? `Choose from ${listOf(hosts)}, or leave` : "Leave";
  return {
    prompt: fields.prompt.safeParse(form.prompt).error?.issues[0]?.message,
    name:
      name === "" || fields.name.safeParse(name).success
        ? undefined
        : `A name is one line of plain text, of ${NAME_LENGTH_MAX} characters at most.`,
    cwd: /^(\/|~$|~\/)/.test(cwd)
      ? undefined
      : "Give the folder's whole path. Begin it with / or ~/.",
    host:
      host === "" || isHost
        ? undefined
        : `There is no host "${oneLine(host, NAME_LENGTH_MAX)}". ${others} this empty.`,
    checks: Checks.safeParse(checksIn(form)).error?.issues[0]?.message,
  };
}

/** The fleet's refusal, which is worded for the command line. Null if it is about no one field. */
export function faultsOfRefusal(message: string): StartFaults | null {
  const [, field] = FIELD_SIGNS.find(([sign]) => sign.test(message)) ?? [];
  const text = FLAG_WORDS.reduce((said, [flag, words]) => said.replace(flag, words), message);
  return field === undefined ? null : { [field]: text };
}
