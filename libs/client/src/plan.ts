// Turns a backlog into the request that stores it as a plan.
import { readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, extname, resolve } from "node:path";
import { oneLine } from "@bestir/core";
import type { BacklogTask } from "@bestir/core/backlog";
import { decodeText, derivedId, newId, wholePath } from "@bestir/machine";
import {
  encodedSize,
  messageOf,
  NAME_LENGTH_MAX,
  PLAN_SIZE_MAX_BYTES,
  PROMPT_SIZE_MAX_BYTES,
  Refusal,
  type ReplyOf,
  type RequestOf,
  type RouterOperations,
} from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { type Connection, check } from "./connection.ts";
import { askWithEnvironment, type EnvironmentOptions } from "./environment.ts";
import { refuseBadHostName } from "./hosts.ts";

export interface PlanOptions extends EnvironmentOptions {
  /** The backlog's path. Running the same file again adds its new tasks to the same plan. */
  readonly file?: string | undefined;
  /** In place of `file`. The same plan is added to if `name` is the same, or else if the text is. */
  readonly text?: string | undefined;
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

export type Planned = ReplyOf<RouterOperations["plan"]>;
type PlanRequest = RequestOf<RouterOperations["plan"]>;

const TOO_LARGE = `is over the limit of ${PROMPT_SIZE_MAX_BYTES / 1024} KiB. Split it, or move long texts to files that the tasks name.`;

export async function plan(connection: Connection, options: PlanOptions): Promise<Planned> {
  const { text, source, path } = await backlogIn(options);
  // The Markdown parser would slow the start of every other command.
  const { parseBacklog } = await import("@bestir/core/backlog");
  const backlog = parseBacklog(text, source);
  const caller = await connection.caller();
  const { host = await connection.home.hostName(), dryRun = false } = options;
  refuseBadHostName(host, "run");
  const cwd = wholePath(options.cwd ?? ".");
  const spelt = backlog.tasks.map(({ flags }) => JSON.stringify(flags));
  const distinct = [...new Set(spelt)];
  const flagSets = distinct.map((one) => JSON.parse(one) as BacklogTask["flags"]);
  const title = backlog.title ?? (path && basename(path, extname(path)));
  const request: PlanRequest = {
    id: derivedId(
      "plan",
      caller,
      host,
      cwd,
      options.name ?? null,
      path ?? (options.name ? null : text),
    ),
    name: options.name ?? (oneLine(title ?? "", NAME_LENGTH_MAX) || "plan"),
    ...{ caller, host, cwd, source, dryRun, shared: backlog.shared },
    agent: readSetting(connection.env, "agent"),
    parallel: options.parallel ?? backlog.parallel,
    maxTokens: options.maxTokens,
    maxCostUsd: options.maxCostUsd,
    kinds: flagSets.map((flags) => kindOf({ permissionMs: options.permissionMs, ...flags }, cwd)),
    tasks: backlog.tasks.map(({ flags: _, ...task }, at) => ({
      ...task,
      kind: distinct.indexOf(spelt[at] as string),
    })),
  };
  check("plan", request);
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

async function backlogIn({
  file,
  text,
}: PlanOptions): Promise<{ text: string; source: string; path: string | null }> {
  if (text !== undefined && file === undefined) {
    if (encodedSize(text) > PROMPT_SIZE_MAX_BYTES) throw new Refusal(`The backlog ${TOO_LARGE}`);
    return { text, source: "The backlog", path: null };
  }
  if (file === undefined || text !== undefined) {
    throw new Refusal("Give a plan its backlog as a file or as text, and not as both.");
  }
  try {
    const path = await realpath(wholePath(file));
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error("it is not a file");
    // UTF-16 takes two bytes for a character.
    const read = stats.size > 2 * PROMPT_SIZE_MAX_BYTES ? null : decodeText(await readFile(path));
    if (read !== null && encodedSize(read) <= PROMPT_SIZE_MAX_BYTES) {
      return { text: read, source: file, path };
    }
  } catch (error) {
    throw new Refusal(`Cannot read ${file} (${messageOf(error)}). Name a Markdown file.`);
  }
  throw new Refusal(`${file} ${TOO_LARGE}`);
}

function kindOf(flags: BacklogTask["flags"], cwd: string): PlanRequest["kinds"][number] {
  const {
    agent,
    args = [],
    checks,
    land,
    setup,
    retries,
    maxTokens,
    maxCostUsd,
    base,
    worktree,
  } = flags;
  const { idleMs, blockedMs, lifetimeMs, nudges, revivals, checkRetries, permissionMs } = flags;
  return {
    ...{ agent, args, checks, setup, retries, maxTokens, maxCostUsd },
    cwd: resolve(cwd, flags.cwd?.replace(/^~(?=\/|$)/, () => homedir()) ?? "."),
    land: /^(none|no|false)$/i.test(land ?? "") ? null : land,
    worktree: worktree || base !== undefined ? { base } : undefined,
    exits: { idleMs, blockedMs, lifetimeMs, nudges, revivals, checkRetries, permissionMs },
    grant: { depth: flags.maxDepth, children: flags.maxChildren, sessions: flags.maxSessions },
  };
}
