import * as z from "zod";
import { Refusal } from "./errors.ts";
import { SessionId } from "./ids.ts";
import { Question } from "./inbox.ts";
import { LABEL_LENGTH_MAX, PATH_LENGTH_MAX, PrResult } from "./terminal.ts";

export const WAIT_TIMEOUT_DEFAULT_MS = 24 * 60 * 60 * 1000;
export const WAIT_TIMEOUT_MAX_MS = 365 * WAIT_TIMEOUT_DEFAULT_MS;

/** Null for the default. */
export const WaitTimeout = z
  .number()
  .max(WAIT_TIMEOUT_MAX_MS, "A wait lasts a year at most. Give a shorter --timeout.")
  .nullable();

const Path = z.string().min(1).max(PATH_LENGTH_MAX);
const Branch = z.string().max(LABEL_LENGTH_MAX);
/** `Date.parse` takes much else, and guesses at it. */
const IsoTime = z.iso.datetime({ local: true, offset: true });

/** What a person or an agent wrote to ask for a wait. */
export interface WaitWords {
  /** Never empty for a kind that takes a value. */
  readonly value: string;
  readonly cwd: string;
  readonly parseDuration: (text: string) => number | null;
}

interface WaitKind<Stored extends z.ZodObject, Request extends z.ZodObject> {
  /** When it is over, for `--help` and for the MCP tool. */
  readonly help: string;
  /** The word that follows the kind, if it takes one: its name in a usage line, and what it may be. */
  readonly value?: { readonly name: string; readonly help: string };
  /** What a caller sends. Clients make a field named `path` or `cwd` absolute. */
  readonly requests: readonly Request[];
  /** Throws a `Refusal` for a value that it cannot read. */
  parse(words: WaitWords): z.infer<NoInfer<Request>>;
  /** What the log keeps. Times are on the wake-router's clock. */
  readonly stored: Stored;
  /** Finishes the sentence "It is waiting for ...". `target` is the label of the session awaited. */
  describe(on: z.infer<Stored>, target: string): string;
}

function waitKind<Stored extends z.ZodObject, Request extends z.ZodObject>(
  kind: WaitKind<Stored, Request>,
): WaitKind<Stored, Request> {
  return kind;
}

/** Every kind that `await` can arm. The command, the MCP tool and the HTTP route follow from this. */
export const WAIT_KINDS = {
  ci: waitKind({
    help: "the checks of the current branch's pull request pass or fail",
    requests: [z.object({ kind: z.literal("ci"), cwd: Path })],
    parse: ({ cwd }) => ({ kind: "ci" as const, cwd }),
    stored: z.object({ kind: z.literal("ci"), cwd: Path, branch: Branch }),
    describe: ({ branch }) => `a new CI verdict on branch ${branch}`,
  }),
  pr: waitKind({
    help: "the current branch's pull request is merged or closed",
    requests: [z.object({ kind: z.literal("pr"), cwd: Path })],
    parse: ({ cwd }) => ({ kind: "pr" as const, cwd }),
    stored: z.object({ kind: z.literal("pr"), cwd: Path, branch: Branch }),
    describe: ({ branch }) => `the merge of branch ${branch}`,
  }),
  time: waitKind({
    help: "that time comes",
    value: { name: "WHEN", help: "a duration like 20m, or a date like 2027-01-31T09:00" },
    requests: [
      z.object({ kind: z.literal("time"), at: z.number() }),
      z.object({ kind: z.literal("delay"), ms: z.number().nonnegative() }),
    ],
    parse({ value, parseDuration }) {
      const ms = parseDuration(value);
      if (ms !== null) return { kind: "delay" as const, ms };
      const time = value.replace(" ", "T").replace(/T\d\d:\d\d(?!:)/, "$&:00");
      if (IsoTime.safeParse(time).success) return { kind: "time" as const, at: Date.parse(time) };
      throw new Refusal("Write the time as a duration like 20m, or a date like 2027-01-31T09:00.");
    },
    stored: z.object({ kind: z.literal("time"), at: z.number() }),
    describe: ({ at }) => `the time ${new Date(at).toISOString()}`,
  }),
  file: waitKind({
    help: "something exists at the path",
    value: { name: "PATH", help: "a path" },
    requests: [z.object({ kind: z.literal("file"), path: Path })],
    parse: ({ value }) => ({ kind: "file" as const, path: value }),
    stored: z.object({ kind: z.literal("file"), path: Path }),
    describe: ({ path }) => `the file ${path}`,
  }),
  session: waitKind({
    help: "a session that is not your child ends",
    value: { name: "ID", help: "its id or name" },
    requests: [z.object({ kind: z.literal("session"), target: z.string().min(1) })],
    parse: ({ value }) => ({ kind: "session" as const, target: value }),
    stored: z.object({ kind: z.literal("session"), id: SessionId }),
    describe: (_, target) => `session ${target} to end`,
  }),
  children: waitKind({
    help: "all your children have finished; their good results are held for one wake",
    requests: [z.object({ kind: z.literal("children") })],
    parse: () => ({ kind: "children" as const }),
    stored: z.object({ kind: z.literal("children") }),
    describe: () => "all children to finish",
  }),
};
export type WaitKindName = keyof typeof WAIT_KINDS;
export const WAIT_KIND_NAMES = Object.keys(WAIT_KINDS) as [WaitKindName, ...WaitKindName[]];

/** What a stored wait is for. A question is a wait too, which `ask` arms and a person's answer ends. */
export const WaitCondition = z.discriminatedUnion("kind", [
  Question.extend({ kind: z.literal("answer") }),
  ...Object.values(WAIT_KINDS).map(({ stored }) => stored),
]);
export type WaitCondition = z.infer<typeof WaitCondition>;

type RequestSchema = (typeof WAIT_KINDS)[WaitKindName]["requests"][number];
const requests = Object.values(WAIT_KINDS).flatMap<RequestSchema>((kind) => kind.requests);

/** A wait as a caller asks for it. */
export const WaitRequest = z.discriminatedUnion(
  "kind",
  requests as [RequestSchema, ...RequestSchema[]],
);
export type WaitRequest = z.infer<typeof WaitRequest>;

/** A kind as it is written after `await`, such as "file PATH". */
export function waitForm(kind: WaitKindName): string {
  const { value } = WAIT_KINDS[kind];
  return value === undefined ? kind : `${kind} ${value.name}`;
}

/** What the kinds mean, and what their values may be. */
export const WAIT_HELP = {
  kind: WAIT_KIND_NAMES.map((kind) => `${kind}: ${WAIT_KINDS[kind].help}`).join(". "),
  value: Object.entries(WAIT_KINDS)
    .flatMap(([kind, { value }]) => (value === undefined ? [] : [`${kind}: ${value.help}`]))
    .join(". "),
};

export function describeCondition(on: WaitCondition, target: string): string {
  if (on.kind === "answer") return `an answer to: ${on.text}`;
  const kind: WaitKind<z.ZodObject, z.ZodObject> = WAIT_KINDS[on.kind];
  return kind.describe(on, target);
}

/** The request with its paths made absolute, since the services do not share the caller's folder. */
export function withAbsolutePaths(on: WaitRequest, resolve: (path: string) => string): WaitRequest {
  if ("path" in on) return on.path ? { ...on, path: resolve(on.path) } : on;
  // A caller of the SDK may leave the folder out.
  const { cwd = "." }: { kind: string; cwd?: string } = on;
  const takesFolder = requests.some(({ shape }) => shape.kind.value === on.kind && "cwd" in shape);
  return takesFolder ? ({ ...on, cwd: resolve(cwd) } as WaitRequest) : on;
}

/** A folder's branch and its pull request, as the producer's sensors last read them. */
export const Checkout = z.object({ branch: Branch.nullable(), pr: PrResult });
export type Checkout = z.infer<typeof Checkout>;
