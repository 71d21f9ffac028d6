// What is stored as an item's work is reviewed and landed.

import * as z from "zod";
import { Checks } from "./checks.ts";
import { entry } from "./format.ts";
import { EntryId } from "./ids.ts";
import { PLAN_TASKS_MAX } from "./limits.ts";

const SETUP_LENGTH_MAX = 2_000;
export const RETRIES_MAX = 10;
export const DEPENDENCIES_MAX = 1_000;
/** What a reviewer is handed of a diff. It has the commit, to read the rest. */
export const DIFF_LENGTH_MAX = 30_000;

/** The branch that work lands on. With a remote, it is pushed there. */
export const Target = z.object({
  remote: z.string().nullable(),
  branch: z.string(),
  /** It gets there by way of a pull request, and not by a push. */
  pr: z.object({ autoMerge: z.boolean() }).optional(),
});
export type Target = z.infer<typeof Target>;

export const TargetName = z
  .string()
  .trim()
  .max(255)
  .refine(
    (name) => /^[^-\s\p{Cc}][^\s\p{Cc}]*$/u.test(name),
    "Name a branch to land on, like main or origin/main.",
  );

/** How work gets to its target. */
export const byPullRequest = {
  pr: z
    .boolean()
    .optional()
    .describe("Land by way of a GitHub pull request. It is done once that is merged."),
  autoMerge: z
    .boolean()
    .optional()
    .describe("Have GitHub merge it once its rules are met. Implies pr."),
};

export const IssueLabel = z
  .string()
  .trim()
  .min(1, "The label is empty. Give --issues one.")
  .max(100);

/** An issue on GitHub. `repository` is its `owner/name`. */
export const Issue = z.object({
  repository: z.string(),
  number: z.int(),
  title: z.string(),
  url: z.string(),
});
export type Issue = z.infer<typeof Issue>;

const Retries = z.int().min(0).max(RETRIES_MAX, `--retries is ${RETRIES_MAX} at most.`);

const Setup = z
  .string()
  .trim()
  .min(1, "The set-up is empty. Give a command, or leave it out.")
  .max(SETUP_LENGTH_MAX, `A set-up is at most ${SETUP_LENGTH_MAX} characters. Put it in a script.`);

/** What a run, a plan's task and a schedule all take for work in a repository. */
export const work = {
  land: TargetName.optional().describe("It is done once its work is checked and on this branch."),
  ...byPullRequest,
  setup: Setup.optional().describe("A shell command that makes its worktree ready."),
  retries: Retries.optional().describe("How often it is started afresh after failing."),
};

/** What a repository's `.bestir.toml` may say. */
export const RepositoryDefaults = z
  .object({
    setup: Setup,
    checks: Checks,
    land: TargetName,
    pr: z.boolean(),
    auto_merge: z.boolean(),
    agent: z.string().trim().min(1),
    parallel: z.int().min(1).max(PLAN_TASKS_MAX),
    permission_timeout: z.string('Write permission_timeout in quotes, like "20m".').trim(),
  })
  .partial();
export type RepositoryDefaults = z.infer<typeof RepositoryDefaults>;

/** Fixes the commit that a `done` stands for. That commit is what is reviewed, and what lands. */
export const SubmissionEntry = entry("submission", {
  report: EntryId,
  commit: z.string(),
  /** Of an item with a review: what the commit changes. `patch` is the same after a clean rebase. */
  change: z.object({ patch: z.string(), from: z.string(), diff: z.string() }).optional(),
});
export type SubmissionEntry = z.infer<typeof SubmissionEntry>;

/** A person's verdict on a submission. */
export const ReviewEntry = entry("review", {
  report: EntryId,
  approved: z.boolean(),
  text: z.string(),
  /** The request that gave it, by which a repeat of it is known. */
  request: EntryId,
});
export type ReviewEntry = z.infer<typeof ReviewEntry>;

/** A commit that has passed its checks. It is stored before the target is moved to it from `onto`, or before it is pushed for a pull request, for which `onto` is where it leaves the target. */
export const CandidateEntry = entry("candidate", {
  report: EntryId,
  number: z.number().int().positive(),
  onto: z.string(),
  commit: z.string(),
});
export type CandidateEntry = z.infer<typeof CandidateEntry>;

/** GitHub has shown this pull request to hold the work of a `done`, or has since been asked to merge it. */
export const PullRequestEntry = entry("pull-request", {
  report: EntryId,
  step: z.enum(["open", "merge"]),
  number: z.int(),
  url: z.string(),
});
export type PullRequestEntry = z.infer<typeof PullRequestEntry>;

/** Git has shown this commit, which holds the item's work, to be on the target. */
export const LandedEntry = entry("landed", { report: EntryId, commit: z.string() });
