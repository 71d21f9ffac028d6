// Turns a backlog into the request that stores it as a plan.
import { readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, extname, resolve } from "node:path";
import { isNowhere, oneLine } from "@bestir/core";
import type { BacklogTask, ParsedBacklog, TaskFlags } from "@bestir/core/backlog";
import { decodeText, derivedId, newId, wholePath } from "@bestir/machine";
import {
  encodedSize,
  messageOf,
  NAME_LENGTH_MAX,
  PLAN_SIZE_MAX_BYTES,
  PROMPT_SIZE_MAX_BYTES,
  Refusal,
  type RouterReply,
  type RouterRequest,
} from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { type Connection, check } from "./connection.ts";
import { askWithEnvironment, type EnvironmentOptions, type LandingOptions } from "./dispatch.ts";
import { refuseBadHostName } from "./hosts.ts";

export interface PlanOptions extends EnvironmentOptions, LandingOptions {
  /** The backlog's path. Running the same file again adds its new tasks to the same plan. */
  readonly file?: string | undefined;
  /** @internal What `file` holds, from a caller that has read it where it alone can. */
  readonly fileText?: string | undefined;
  /** In place of `file`. The same plan is added to if `name` is the same, or else if the text is. */
  readonly text?: string | undefined;
  /** In place of either: a label. Each open issue with it that has no task yet gets one, which closes it. */
  readonly issues?: string | undefined;
  /** These, and where it lands, are defaults for every task. They come before the backlog's own. */
  readonly agent?: string | undefined;
  readonly checks?: string[] | undefined;
  readonly name?: string | undefined;
  readonly cwd?: string | undefined;
  readonly host?: string | undefined;
  /** How many of its agents may have a process at once. */
  readonly parallel?: number | undefined;
  /** For all of its tasks together. */
  readonly maxTokens?: number | undefined;
  readonly maxCostUsd?: number | undefined;
  /** For the tasks that name none: how long a permission request waits before it is denied. */
  readonly permissionMs?: number | undefined;
  /** Stores nothing, and gives all that would stop it as `obstacles`. */
  readonly dryRun?: boolean | undefined;
}

export type Planned = RouterReply<"plan">;
type PlanRequest = RouterRequest<"plan">;

const TOO_LARGE = `is over the limit of ${PROMPT_SIZE_MAX_BYTES / 1024} KiB. Split it, or move long texts to files that the tasks name.`;

export async function plan(connection: Connection, options: PlanOptions): Promise<Planned> {
  const { backlog, source, origin } = await tasksIn(options);
  const caller = await connection.caller();
  const { host = await connection.home.hostName(), dryRun = false } = options;
  refuseBadHostName(host, "run");
  const cwd = wholePath(options.cwd ?? ".");
  const spelt = backlog.tasks.map(({ flags }) => JSON.stringify(flags));
  // The tasks for issues are made once GitHub has been asked, and are all alike.
  if (options.issues !== undefined)
    spelt.push(JSON.stringify({ ...defaultsIn(options), pr: true }));
  const distinct = [...new Set(spelt)];
  const flagSets = distinct.map((one) => JSON.parse(one) as BacklogTask["flags"]);
  const request = check("plan", {
    id: derivedId("plan", caller, host, cwd, options.name ?? null, origin),
    name: options.name ?? (oneLine(backlog.title ?? "", NAME_LENGTH_MAX) || "plan"),
    ...{ caller, host, cwd, source, dryRun, shared: backlog.shared, issues: options.issues },
    agent: readSetting(connection.env, "agent"),
    parallel: options.parallel ?? backlog.parallel,
    maxTokens: options.maxTokens,
    maxCostUsd: options.maxCostUsd,
    kinds: flagSets.map((flags) => kindOf({ permissionMs: options.permissionMs, ...flags }, cwd)),
    tasks: backlog.tasks.map(({ flags: _, ...task }, at) => ({
      ...task,
      kind: distinct.indexOf(spelt[at] as string),
    })),
  });
  if (encodedSize(JSON.stringify(request)) > PLAN_SIZE_MAX_BYTES) {
    throw new Refusal(`${source} is too large to store as one plan. Split it.`);
  }

  // Tasks with the same `env:` lines share one saved environment.
  const variables = flagSets.map(({ env = [] }) => JSON.stringify(env));
  const saved = new Map<string, string | undefined>();
  const ask = ([next, ...rest]: string[]): Promise<Planned> => {
    if (next === undefined) {
      const kinds = request.kinds.map((kind, at) => ({
        ...kind,
        environment: saved.get(variables[at] as string),
      }));
      return connection.ask("plan", { ...request, kinds });
    }
    const pairs = (JSON.parse(next) as string[]).map((line) => line.split(/=(.*)/s, 2));
    const env = { ...options.env, ...Object.fromEntries(pairs) };
    return askWithEnvironment(connection, `plan-${newId()}`, { env, host }, (environment) => {
      saved.set(next, environment);
      return ask(rest);
    });
  };
  if (variables.length === 0) await connection.start?.();
  return ask([...new Set(variables)]);
}

/** `origin` is the same for each run that adds to the same plan. */
async function tasksIn(
  options: PlanOptions,
): Promise<{ backlog: ParsedBacklog; source: string; origin: string | null }> {
  const { file, text: given, issues, name } = options;
  if ([file, given, issues].filter((one) => one !== undefined).length !== 1) {
    throw new Refusal(
      "Give a plan its tasks as a file, as text or as issues, and in only one of those ways.",
    );
  }
  if (issues !== undefined) {
    const backlog = { title: `issues ${issues}`, shared: "", parallel: undefined, tasks: [] };
    const source = `the issues labelled ${oneLine(issues, NAME_LENGTH_MAX)}`;
    return { backlog, source, origin: `issues:${issues.trim().toLowerCase()}` };
  }
  const { text, source, path } = await backlogIn(options);
  // The Markdown parser would slow the start of every other command.
  const { parseBacklog } = await import("@bestir/core/backlog");
  const backlog = parseBacklog(text, source, defaultsIn(options));
  const title = backlog.title ?? (path && basename(path, extname(path)));
  return { backlog: { ...backlog, title }, source, origin: path ?? (name ? null : text) };
}

function defaultsIn({ agent, checks, land, pr, autoMerge }: PlanOptions): TaskFlags {
  const given = Object.entries({ agent, checks, land, pr, autoMerge });
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

async function backlogIn({
  file,
  fileText,
  text: given = "",
}: PlanOptions): Promise<{ text: string; source: string; path: string | null }> {
  const source = file ?? "The backlog";
  const text = file === undefined ? given : (fileText ?? (await readUnlessHuge(file)));
  if (text === null || encodedSize(text) > PROMPT_SIZE_MAX_BYTES) {
    throw new Refusal(`${source} ${TOO_LARGE}`);
  }
  // A sandbox may have folders that are not there outside it.
  const path = file === undefined ? null : await realpath(file).catch(() => wholePath(file));
  return { text, source, path };
}

async function readUnlessHuge(file: string): Promise<string | null> {
  try {
    const stats = await stat(wholePath(file));
    if (!stats.isFile()) throw new Error("it is not a file");
    // UTF-16 takes two bytes for a character.
    return stats.size > 2 * PROMPT_SIZE_MAX_BYTES ? null : decodeText(await readFile(file));
  } catch (error) {
    throw new Refusal(`Cannot read ${file} (${messageOf(error)}). Name a Markdown file.`);
  }
}

function kindOf(flags: BacklogTask["flags"], cwd: string): PlanRequest["kinds"][number] {
  const { agent, args = [], checks, setup, retries, land, pr, autoMerge, base, worktree } = flags;
  const { idleMs, blockedMs, lifetimeMs, nudges, revivals, checkRetries, permissionMs } = flags;
  return {
    ...{ agent, args, checks, setup, retries, pr, autoMerge },
    ...{ maxTokens: flags.maxTokens, maxCostUsd: flags.maxCostUsd },
    cwd: resolve(cwd, flags.cwd?.replace(/^~(?=\/|$)/, () => homedir()) ?? "."),
    land: isNowhere(land) ? null : land,
    worktree: worktree || base !== undefined ? { base } : undefined,
    exits: { idleMs, blockedMs, lifetimeMs, nudges, revivals, checkRetries, permissionMs },
    grant: { depth: flags.maxDepth, children: flags.maxChildren, sessions: flags.maxSessions },
  };
}
