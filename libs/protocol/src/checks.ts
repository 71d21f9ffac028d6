import * as z from "zod";

export const CHECKS_MAX = 10;
export const CHECK_LENGTH_MAX = 2_000;
/** What is kept of a check's output. */
export const CHECK_OUTPUT_LENGTH_MAX = 3_000;

export const CHECK_FORMS =
  "'pr:REF merged', 'run:REF green', 'file:PATH exists', 'exit:NAME N', 'cmd:COMMAND', git:clean, git:pushed";

/** What must hold for a `done` to be accepted. It is stored as its text. */
export type Check =
  | { kind: "pr" | "run"; ref: string }
  | { kind: "file"; path: string }
  | { kind: "exit"; name: string; code: number }
  | { kind: "cmd"; command: string }
  | { kind: "git"; state: "clean" | "pushed" };

const EXIT_CODE_MAX = 255;

/** Null for a text that is none of the forms. A REF cannot be taken for a flag of `gh` or git. */
export function parseCheck(text: string): Check | null {
  const [, kind, rest = ""] = /^([a-z]+):\s*(\S[^\0]*)$/.exec(text.trim()) ?? [];
  const before = (ending: RegExp): string | undefined => {
    const at = rest.search(ending);
    return at > 0 && !rest.includes("\n") ? rest.slice(0, at).trimEnd() : undefined;
  };
  switch (kind) {
    case "pr":
    case "run": {
      const ref = before(kind === "pr" ? /\smerged$/ : /\sgreen$/)?.replace(/^#(?=\d+$)/, "");
      return ref !== undefined && /^[^-\s]\S*$/.test(ref) ? { kind, ref } : null;
    }
    case "file": {
      const path = before(/\sexists$/);
      return path === undefined ? null : { kind, path };
    }
    case "exit": {
      const name = before(/\s\d{1,3}$/);
      const code = Number(rest.slice(name?.length));
      return name !== undefined && code <= EXIT_CODE_MAX ? { kind, name, code } : null;
    }
    case "cmd":
      return { kind, command: rest };
    case "git":
      return rest === "clean" || rest === "pushed" ? { kind, state: rest } : null;
    default:
      return null;
  }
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
  /** Of an `unknown`: it was read, and the world has yet to settle it. Else it could not be read. */
  pending: z.boolean().optional(),
});
export type Finding = z.infer<typeof Finding>;

export const CheckResult = Finding.extend({ check: z.string() });
export type CheckResult = z.infer<typeof CheckResult>;
