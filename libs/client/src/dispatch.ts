import { derivedId, newId, wholePath } from "@bestir/machine";
import {
  type Grant,
  type ReplyOf,
  type RouterOperations,
  type SessionSpec,
  type Subscription,
  type Terms,
  Unavailable,
  type WorktreeRequest,
} from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import type { Connection } from "./connection.ts";
import { check, withKey } from "./connection.ts";
import { askWithEnvironment, type EnvironmentOptions } from "./environment.ts";
import { refuseBadHostName } from "./hosts.ts";

export interface LandingOptions {
  /** It is done once its work is checked and on this branch, such as `main` or `origin/main`. */
  readonly land?: string | undefined;
  /** It lands by way of a pull request on GitHub: into `land`, or else the main branch. */
  readonly pr?: boolean | undefined;
  /** Has GitHub merge that once its rules are met. It implies `pr`. */
  readonly autoMerge?: boolean | undefined;
}

/** What a run and a schedule both take for work in a repository. */
export interface WorkOptions extends LandingOptions {
  /** A shell command that makes its worktree ready. */
  readonly setup?: string | undefined;
  /** How often it is started afresh after failing. */
  readonly retries?: number | undefined;
}

export function workIn({ land, pr, autoMerge, setup, retries }: WorkOptions): WorkOptions {
  return { land, pr, autoMerge, setup, retries };
}

export interface RunOptions extends Readonly<Terms>, EnvironmentOptions, WorkOptions {
  /** Null starts the agent for a person to talk to. */
  readonly prompt: string | null;
  readonly agent?: string;
  readonly args?: readonly string[];
  readonly name?: string;
  readonly cwd?: string;
  readonly host?: string;
  /** In place of `host`: the one with all of these labels, if any, that has most room. */
  readonly labels?: readonly string[] | undefined;
  /** By default, the session that the caller runs in. */
  readonly parent?: string;
  readonly subscribe?: Subscription;
  /** Dispatches with the same caller, parent and key make one session. */
  readonly key?: string;
  /** Limits on what it may dispatch. Those left out are inherited. */
  readonly grant?: Partial<Grant>;
  /** A session whose place it takes, under the same parent. That one's work ends as `superseded`. */
  readonly supersedes?: string;
  /** Gives it a git worktree and a branch of its own, in the repository of `cwd`. */
  readonly worktree?: WorktreeRequest | undefined;
  /** Sessions that must be done first. It starts with their work and their reports. */
  readonly after?: readonly string[] | undefined;
  /** The agent's own id of a conversation that was begun outside Bestir, for it to carry on. */
  readonly conversation?: string | undefined;
}

/** The agent, its arguments, its folder and its host are those of the terminal. */
export interface AdoptOptions
  extends Pick<RunOptions, keyof Terms | "name" | "parent" | "subscribe" | "grant" | "key"> {
  /** Its first item. With none, it waits for a person or a follow-up. */
  readonly prompt?: string | null;
}

export type Dispatched = ReplyOf<RouterOperations["dispatch"]>;

/** Asks for a new session. The stack is started only once the request is known to be valid. */
export function dispatch(
  connection: Connection,
  options: RunOptions,
  adopts?: SessionSpec["adopts"],
): Promise<Dispatched> {
  return withKey(options.key, (key) => dispatchOnce(connection, { ...options, key }, adopts));
}

async function dispatchOnce(
  connection: Connection,
  options: RunOptions & { key: string },
  adopts: SessionSpec["adopts"],
): Promise<Dispatched> {
  const { home, env } = connection;
  const caller = await connection.caller();
  const { key, parent = null, host = await home.hostName() } = options;
  refuseBadHostName(host, "run");
  const id = derivedId("session", caller, parent, key);
  const request = {
    id,
    item: derivedId("item", id),
    caller,
    host,
    parent,
    prompt: options.prompt,
    agent: options.agent ?? readSetting(env, "agent"),
    args: [...(options.args ?? [])],
    name: options.name ?? null,
    cwd: wholePath(options.cwd ?? "."),
    subscribe: options.subscribe ?? "results",
    grant: options.grant,
    checks: options.checks,
    exits: options.exits,
    maxTokens: options.maxTokens,
    maxCostUsd: options.maxCostUsd,
    conversation: options.conversation,
    supersedes: options.supersedes,
    worktree: options.worktree,
    after: options.after && [...options.after],
    ...workIn(options),
    adopts,
    labels: options.labels && [...options.labels],
  };
  check("dispatch", request);
  // An id of its own for each call, so that a repeated key cannot replace the first call's variables.
  return askWithEnvironment(connection, `session-${newId()}`, { ...options, host }, (environment) =>
    connection.ask("dispatch", { ...request, environment }),
  ).catch(async (error: unknown) => {
    if (!(error instanceof Unavailable) || host === (await home.hostName())) throw error;
    // It is no refusal, since the dispatch may have been stored.
    throw Object.assign(error, { remedy: `See \`bestir host ls\` for host ${host}.` });
  });
}
