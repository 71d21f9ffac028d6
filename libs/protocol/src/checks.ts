import * as z from "zod";
import type { GitHubHint } from "./github.ts";

const CHECKS_MAX = 10;
const CHECK_LENGTH_MAX = 2_000;
/** What is kept of a check's output. */
export const CHECK_OUTPUT_LENGTH_MAX = 3_000;

const EXIT_CODE_MAX = 255;

interface CheckKind<Fields> {
  /** How it is written, for `--help` and for refusals. */
  readonly forms: readonly string[];
  /** Reads what follows the colon. Null if that is none of its forms. */
  parse(rest: string): Fields | null;
  /** A child's outcome settles it, so it is looked at when one ends, and needs a grant for children. */
  readonly isAboutChild?: true;
  /** Whether this word from GitHub is cause to look at it now. */
  isHurriedBy?(hint: GitHubHint, check: Fields): boolean;
}

function checkKind<Fields>(kind: CheckKind<Fields>): CheckKind<Fields> {
  return kind;
}

/** Every kind of check, by the word before the colon. The runner has a handler for each. */
const CHECK_KINDS = {
  pr: checkKind({
    forms: ["'pr:REF merged'"],
    parse: (rest) => refBefore(rest, /\smerged$/),
    isHurriedBy: (hint, { ref }) =>
      namesBranch(hint, ref) ||
      hint.pullRequests.includes(Number(/\/pull\/(\d+)/.exec(ref)?.[1] ?? ref)),
  }),
  run: checkKind({
    forms: ["'run:REF green'"],
    parse: (rest) => refBefore(rest, /\sgreen$/),
    // The REF may be `HEAD` or a tag, which no hint would name, so the end of any run counts.
    isHurriedBy: (hint, { ref }) =>
      namesBranch(hint, ref) || hint.runEnded || hint.commits.some((sha) => sha.startsWith(ref)),
  }),
  file: checkKind({
    forms: ["'file:PATH exists'"],
    parse(rest) {
      const path = before(rest, /\sexists$/);
      return path === undefined ? null : { path };
    },
  }),
  exit: checkKind({
    forms: ["'exit:NAME N'"],
    parse(rest) {
      const name = before(rest, /\s\d{1,3}$/);
      const code = Number(rest.slice(name?.length));
      return name !== undefined && code <= EXIT_CODE_MAX ? { name, code } : null;
    },
    isAboutChild: true,
  }),
  cmd: checkKind({ forms: ["'cmd:COMMAND'"], parse: (command) => ({ command }) }),
  review: checkKind({
    forms: ["review:AGENT", "review:me"],
    parse: (agent) => (/^[\w.-]{1,64}$/.test(agent) ? { agent } : null),
  }),
  git: checkKind<{ state: "clean" | "pushed" }>({
    forms: ["git:clean", "git:pushed"],
    parse: (state) => (state === "clean" || state === "pushed" ? { state } : null),
  }),
};
type Kinds = typeof CHECK_KINDS;

/** What must hold for a `done` to be accepted. It is stored as its text. */
export type Check = {
  [Kind in keyof Kinds]: { kind: Kind } & NonNullable<ReturnType<Kinds[Kind]["parse"]>>;
}[keyof Kinds];

export const CHECK_FORMS = Object.values(CHECK_KINDS)
  .flatMap(({ forms }) => forms)
  .join(", ");

/** Null for a text that is none of the forms. */
export function parseCheck(text: string): Check | null {
  const [, kind = "", rest = ""] = /^([a-z]+):\s*(\S[^\0]*)$/.exec(text.trim()) ?? [];
  const fields = Object.hasOwn(CHECK_KINDS, kind) && CHECK_KINDS[kind as keyof Kinds].parse(rest);
  return fields ? ({ kind, ...fields } as Check) : null;
}

export function isAboutChild(text: string): boolean {
  const check = parseCheck(text);
  return check !== null && CHECK_KINDS[check.kind].isAboutChild === true;
}

export function hintConcernsCheck(hint: GitHubHint, text: string): boolean {
  const check = parseCheck(text);
  const kind: CheckKind<unknown> | null = check && CHECK_KINDS[check.kind];
  return kind?.isHurriedBy?.(hint, check) ?? false;
}

function before(rest: string, ending: RegExp): string | undefined {
  const at = rest.search(ending);
  return at > 0 && !rest.includes("\n") ? rest.slice(0, at).trimEnd() : undefined;
}

/** A REF may not begin with a dash, or `gh` and git would take it for a flag. */
function refBefore(rest: string, ending: RegExp): { ref: string } | null {
  const ref = before(rest, ending)?.replace(/^#(?=\d+$)/, "");
  return ref !== undefined && /^[^-\s]\S*$/.test(ref) ? { ref } : null;
}

/** A fork's branch is written `owner:branch`. */
function namesBranch(hint: GitHubHint, ref: string): boolean {
  return hint.branches.includes(ref.replace(/^[^/]*:/, ""));
}

const SHOWN_LENGTH_MAX = 80;

export const Checks = z
  .array(
    z
      .string()
      .trim()
      .max(
        CHECK_LENGTH_MAX,
        `A check is at most ${CHECK_LENGTH_MAX} characters. Put it in a script.`,
      )
      .refine((text) => parseCheck(text) !== null, {
        error: ({ input }) =>
          `${JSON.stringify(String(input).slice(0, SHOWN_LENGTH_MAX))} is not a check. Use one of: ${CHECK_FORMS}.`,
      }),
  )
  .max(CHECKS_MAX, `An item has ${CHECKS_MAX} checks at most. Join some in one cmd: check.`)
  .describe(`What must hold before done is accepted. Each is one of: ${CHECK_FORMS}`);

/** What one look at one check found. */
export const Finding = z.object({
  result: z.enum(["pass", "fail", "unknown"]),
  /** What was seen, in one line of Bestir's own words. */
  summary: z.string(),
  /** Words from outside, such as the end of a command's output. */
  output: z.string(),
  /** Of an `unknown`: true if it was read and is not decided yet. Otherwise it could not be read. */
  pending: z.boolean().optional(),
  /** Of a command: files that changed while it ran, and so are not taken for the author's work. */
  leftOut: z.array(z.string()).optional(),
  /** Of a pull request: a key for each piece of news in the output, so that none is told again. */
  news: z.array(z.string()).optional(),
  /** Of a failure that does not go back to the author in the usual way, at the cost of a try. */
  goesBack: z.enum(["freely", "never"]).optional(),
  /** Of a landing whose `done` was withdrawn: the host has stopped it, and it had not landed. */
  stopped: z.boolean().optional(),
});
export type Finding = z.infer<typeof Finding>;

export const CheckResult = Finding.extend({ check: z.string() });
export type CheckResult = z.infer<typeof CheckResult>;
