// From a backlog to landed work.
import * as z from "zod";
import { Checks } from "../checks.ts";
import { caller, launch, Name, Prompt, Reference } from "../fields.ts";
import { EntryId, HostName, SessionId } from "../ids.ts";
import { byPullRequest, IssueLabel, RepositoryDefaults, TargetName, work } from "../landing.ts";
import { PLAN_TASKS_MAX } from "../limits.ts";
import { Grant } from "../session-spec.ts";
import { Exits, Terms } from "../terms.ts";
import type { Declaration } from "./declaration.ts";
import { Dispatched, run } from "./sessions.ts";

const Parallel = z
  .int()
  .min(1, "--parallel is at least 1.")
  .max(PLAN_TASKS_MAX)
  .optional()
  .describe("How many of its agents may have a process at once.");

/** The flags that some of a plan's tasks share. Those left out come from the repository's settings. */
const TaskKind = z.object({
  ...launch,
  ...Terms.shape,
  agent: launch.agent.optional(),
  grant: Grant.partial().optional(),
  worktree: run.worktree,
  ...work,
  /** Null for none, whatever the repository says. */
  land: TargetName.nullable().optional(),
});

const Planned = z.object({
  /** Null in a dry run, as are those of its tasks, and if no issue was new to make a plan of. */
  id: SessionId.nullable(),
  name: z.string(),
  parallel: z.int(),
  /** True if a halt keeps it from starting for now. */
  held: z.boolean(),
  /** In an order in which they can run. In a dry run, `after` holds names. */
  tasks: z.array(
    z.object({
      id: SessionId.nullable(),
      name: z.string(),
      after: z.array(z.string()),
      /** False for one that an earlier run of the file added. */
      added: z.boolean(),
      land: z.string().nullable(),
      /** True if it lands by way of a pull request. */
      pr: z.boolean().default(false),
    }),
  ),
  /** All that would stop it. Of a plan that was stored, only the folders that its agents do not trust. */
  obstacles: z.array(z.string()),
});

export const plans = {
  plan: {
    description: "Store a Markdown backlog as a plan, or add what is new in it",
    request: z.object({
      caller,
      id: SessionId,
      host: HostName,
      among: z.array(HostName).optional(),
      name: Name,
      /** What messages call the file. */
      source: z.string(),
      cwd: launch.cwd,
      /** For the tasks that name none, unless the repository does. */
      agent: launch.agent,
      parallel: Parallel,
      maxTokens: Terms.shape.maxTokens,
      maxCostUsd: Terms.shape.maxCostUsd,
      dryRun: z.boolean(),
      shared: z.string(),
      /** Each new issue with this label is a task, of the first kind. */
      issues: IssueLabel.optional(),
      kinds: z.array(TaskKind),
      tasks: z
        .array(
          z.object({
            name: Name,
            line: z.int(),
            prompt: Prompt,
            after: z.array(Reference),
            kind: z.int().nonnegative(),
          }),
        )
        .max(PLAN_TASKS_MAX),
    }),
    reply: Planned,
    // The host vets each task's checks, and each task is a synced write.
    timeoutMs: 300_000,
    effect: "runs",
    callers: "anyone",
    joinedHosts: { inCode: true },
    method: {
      name: "plan",
      extras: ["fileText"],
      input: z.object({
        file: z.string().optional().describe("The backlog's path. Give this, text or issues."),
        text: z.string().optional().describe("The backlog itself."),
        issues: IssueLabel.optional().describe(
          "A label. Each open GitHub issue with it is a task.",
        ),
        agent: launch.agent.optional().describe("For each task that names none."),
        checks: Checks.optional().describe("For every task, besides its own."),
        land: TargetName.optional().describe("For each task that names none."),
        ...byPullRequest,
        name: Name.optional().describe("Default: the backlog's title, or its file's name."),
        cwd: run.cwd,
        host: run.host,
        env: run.env,
        parallel: Parallel,
        maxTokens: Terms.shape.maxTokens,
        maxCostUsd: Terms.shape.maxCostUsd,
        permissionMs: Exits.shape.permissionMs,
        dryRun: z.boolean().optional().describe("Store nothing, and say all that would stop it."),
      }),
    },
    routes: { plan: "POST /api/plans" },
    tool: {
      name: "plan",
      description:
        "Start many tasks from Markdown: each `## name` heading is one, and lines such as `after: NAME`, `land: main`, `check: cmd:npm test` or `agent: codex` may open it, or stand above the first task as defaults. Returns at once. You are woken once at its end, or for what you must decide.",
    },
  },

  land: {
    description: "Land the work of a finished session",
    request: z.object({
      caller,
      id: EntryId,
      target: Reference,
      into: TargetName.optional().describe(
        "The branch. Default: the one that it, or its repository, lands on, or else its base.",
      ),
      ...byPullRequest,
      checks: Checks.optional(),
    }),
    reply: Dispatched.extend({ into: z.string(), pr: z.boolean().default(false) }),
    effect: "runs",
    keyed: true,
    callers: "supervisor",
    joinedHosts: { sessions: ["target"] },
    method: { name: "land", args: ["target"] },
    routes: { land: "POST /api/sessions/:id/land" },
    tool: {
      name: "land",
      description:
        "Check a finished child's worktree on top of a branch, and put it there. Returns at once. Conflicts go back to the child, and the result comes as a wake.",
    },
  },

  unmerged: {
    description: "The ids of this host's finished sessions whose work is neither merged nor pushed",
    answeredBy: "client",
    request: z.object({}),
    reply: z.array(SessionId),
    effect: "reads",
    method: { name: "unmerged", extras: ["among"] },
    routes: { unmerged: "GET /api/unmerged" },
  },

  init: {
    description: "Write a .bestir.toml that suits a repository on this host",
    answeredBy: "client",
    request: z.object({ cwd: run.cwd }),
    reply: z.object({ path: z.string(), text: z.string() }),
    effect: "changes",
    method: { name: "init" },
    routes: { init: "POST /api/repository/init" },
  },

  trust: {
    description: "Let a repository's .bestir.toml take effect on this host, until it changes",
    answeredBy: "client",
    request: z.object({ cwd: run.cwd }),
    reply: z.object({ path: z.string(), settings: RepositoryDefaults }),
    effect: "changes",
    method: { name: "trust" },
    routes: { trust: "POST /api/repository/trust" },
  },
} as const satisfies Record<string, Declaration>;
