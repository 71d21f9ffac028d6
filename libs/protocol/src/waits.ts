import * as z from "zod";
import { SessionId } from "./ids.ts";
import { Question } from "./questions.ts";
import { LABEL_LENGTH_MAX, PATH_LENGTH_MAX, PrResult } from "./terminal.ts";
import { terminalProducerOperations } from "./terminal-requests.ts";

export const WAIT_TIMEOUT_DEFAULT_MS = 24 * 60 * 60 * 1000;
export const WAIT_TIMEOUT_MAX_MS = 365 * WAIT_TIMEOUT_DEFAULT_MS;

/** Null for the default. */
export const WaitTimeout = z
  .number()
  .max(WAIT_TIMEOUT_MAX_MS, "A wait lasts a year at most. Give a shorter --timeout.")
  .nullable();

const Path = z.string().min(1).max(PATH_LENGTH_MAX);
const Branch = z.string().max(LABEL_LENGTH_MAX);
/** `ci`: the checks of the folder's pull request have a verdict. `pr`: it is merged or closed. */
const PullRequestKind = z.enum(["ci", "pr"]);
const OnFile = z.object({ kind: z.literal("file"), path: Path });
/** Holds the results of the session's children until they are all in. */
const OnChildren = z.object({ kind: z.literal("children") });

/** What a stored wait is for. Times are on the wake-router's clock. */
export const WaitCondition = z.discriminatedUnion("kind", [
  z.object({ kind: PullRequestKind, cwd: Path, branch: Branch }),
  z.object({ kind: z.literal("time"), at: z.number() }),
  z.object({ kind: z.literal("session"), id: SessionId }),
  /** Settled by a person's answer, so a question is answered once as any wait ends once. */
  Question.extend({ kind: z.literal("answer") }),
  OnFile,
  OnChildren,
]);
export type WaitCondition = z.infer<typeof WaitCondition>;

/** The same, as a caller asks for it. */
export const WaitRequest = z.discriminatedUnion("kind", [
  z.object({ kind: PullRequestKind, cwd: Path }),
  z.object({ kind: z.literal("time"), at: z.number() }),
  z.object({ kind: z.literal("delay"), ms: z.number().nonnegative() }),
  z.object({ kind: z.literal("session"), target: z.string().min(1) }),
  OnFile,
  OnChildren,
]);
export type WaitRequest = z.infer<typeof WaitRequest>;

/** A folder's branch and its pull request, as the producer's sensors last read them. */
export const Checkout = z.object({ branch: Branch.nullable(), pr: PrResult });
export type Checkout = z.infer<typeof Checkout>;

/** What a host's producer answers, on `hostSubject`. */
export const producerOperations = {
  ...terminalProducerOperations,
  checkout: { request: z.object({ cwd: Path }), reply: Checkout },
  /** The commits that this branch was pushed at before its latest push. */
  "earlier-pushes": {
    request: z.object({ cwd: Path, branch: Branch }),
    reply: z.object({ commits: z.array(z.string()) }),
  },
} as const;
