import {
  derivedId,
  inheritedFrom,
  newId,
  removeCaller,
  saveCaller,
  wholePath,
} from "@bestir/machine";
import {
  AddedVariables,
  firstIssue,
  type Grant,
  Refusal,
  type RouterReply,
  type SessionSpec,
  type Subscription,
  type Terms,
  Unavailable,
  type WorktreeRequest,
} from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { type Connection, check } from "./connection.ts";
import { refuseBadHostName } from "./hosts.ts";
import { requireUpgradedServices } from "./stack/members.ts";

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

export type Dispatched = RouterReply<"dispatch">;

/** Asks for a new session. The stack is started only once the request is known to be valid. */
export async function dispatch(
  connection: Connection,
  options: RunOptions,
  key: string,
  adopts?: SessionSpec["adopts"],
): Promise<Dispatched> {
  const { home, env } = connection;
  const caller = await connection.caller();
  const { parent = null, host = await home.hostName() } = options;
  refuseBadHostName(host, "run");
  const id = derivedId("session", caller, parent, key);
  // Checking drops the options that are no part of the request, such as `env`.
  const request = check("dispatch", {
    ...options,
    id,
    item: derivedId("item", id),
    caller,
    host,
    parent,
    agent: options.agent ?? readSetting(env, "agent"),
    args: [...(options.args ?? [])],
    name: options.name ?? null,
    cwd: wholePath(options.cwd ?? "."),
    subscribe: options.subscribe ?? "results",
    after: options.after && [...options.after],
    adopts,
    labels: options.labels && [...options.labels],
    among: undefined,
  });
  // An id of its own for each call, so that a repeated key cannot replace the first call's variables.
  return askWithEnvironment(connection, `session-${newId()}`, { ...options, host }, (environment) =>
    connection.ask("dispatch", { ...request, environment }),
  ).catch(async (error: unknown) => {
    if (!(error instanceof Unavailable) || host === (await home.hostName())) throw error;
    // It is no refusal, since the dispatch may have been stored.
    throw Object.assign(error, { remedy: `See \`bestir host ls\` for host ${host}.` });
  });
}

export interface EnvironmentOptions {
  /** Variables to add to the caller's own. Only for work on the caller's host. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

interface Destination extends EnvironmentOptions {
  readonly host: string;
  /** With labels, the host is yet to be chosen. */
  readonly labels?: readonly string[] | undefined;
}

/**
 * Starts the stack if need be, leaves the caller's environment under `id` for this host's runner,
 * and makes the request. Work for another host gets nothing, and then `ask` is given no id.
 */
export async function askWithEnvironment<Reply>(
  connection: Connection,
  id: string,
  { env: added = {}, host, labels }: Destination,
  ask: (environment: string | undefined) => Promise<Reply>,
): Promise<Reply> {
  const { home, env, passesEnvironment } = connection;
  const { error } = AddedVariables.safeParse(added);
  if (error !== undefined) throw new Refusal(firstIssue(error));
  const isHere = host === (await home.hostName());
  const adds = Object.keys(added).length > 0;
  if (adds && (!isHere || labels !== undefined)) {
    throw new Refusal(
      "--env is only for work on this host, since variables never go over the bus. For another host, set them in a profile there.",
    );
  }
  if (adds) await requireUpgradedServices(home);
  await connection.start?.();
  if (!isHere || !(passesEnvironment || adds)) return ask(undefined);

  const inherited = passesEnvironment
    ? await inheritedFrom(home, await connection.caller(), env)
    : {};
  await saveCaller(home, id, { inherited, added });
  return ask(id).catch(async (failure: unknown) => {
    // After any other failure the request may yet take effect. If it does not, the runner tidies up.
    if (failure instanceof Refusal) await removeCaller(home, id);
    throw failure;
  });
}
