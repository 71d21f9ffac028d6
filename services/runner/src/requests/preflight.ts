// What a host is asked before a session is dispatched to it, while the caller can still be refused.
import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { type Adapter, chooseAgent, environmentFor, wouldAskForTrust } from "@bestir/agents";
import { oneLine, PERSON, parseDuration } from "@bestir/core";
import { findPullRequestTarget, findTarget, Git, ownCheckoutOf, planWorktree } from "@bestir/git";
import {
  type Environment,
  type Home,
  membershipOf,
  readCaller,
  refuseIfDiskIsLow,
  saveCaller,
} from "@bestir/machine";
import {
  type Gate,
  PATH_LENGTH_MAX,
  parseCheck,
  Refusal,
  type RepositoryDefaults,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { readRepositorySettings, trustedSettings } from "@bestir/settings";
import { vet } from "../checks/evaluate.ts";
import { environmentById, environmentOf, sessionEnvironment } from "../environment.ts";
import type { RunnerParts, RunnerReply, RunnerRequest } from "../parts.ts";

/** The caller is waiting, and gives the host only a little longer than this. */
const VET_TIMEOUT_MS = 2_000;

/** Refuses a session while its caller is still there to be told, rather than failing it later. */
export async function preflight(
  request: RunnerRequest<"preflight">,
  context: ServiceContext,
): Promise<RunnerReply<"preflight">> {
  const { agent, args, cwd, session, prompted, worktree, conversation } = request;
  const { home, host } = context;
  await refuseIfDiskIsLow(home);
  const choice = chooseAgent(home, agent);
  const { adapter, profile } = choice;
  // The agent of a pull session has a person of its own.
  if (!prompted && adapter.conversations === null && adapter.kind !== "pull") {
    throw new Refusal(`--agent ${agent} needs a prompt, as nobody can talk to it. Give it one.`);
  }
  const stats = isAbsolute(cwd) ? await stat(cwd).catch(() => null) : null;
  if (!stats?.isDirectory()) {
    const path = oneLine(cwd, PATH_LENGTH_MAX);
    const where = (await membershipOf(home)) === null ? "" : ` on host ${host}`;
    throw new Refusal(`There is no folder ${path}${where}. Create it, or choose another --cwd.`);
  }
  const caller = await readCaller(home, request.environment);
  const env = await environmentFor(home, choice, environmentOf(context, caller), caller?.added);
  await adapter.check({ args: [...(profile?.args ?? []), ...args], cwd, env });
  if (conversation !== undefined) await refuseUnlessFree(adapter, env, conversation);
  if (worktree && adapter.kind === "pull") {
    throw new Refusal(
      "Bestir does not start a pull session's agent, so it can give it no worktree.",
    );
  }
  let { environment } = request;
  if (caller !== null && session !== undefined && environment?.startsWith("schedule-")) {
    // A run has its own copy, since its schedule may be removed while it is still queued.
    environment = `session-${session}`;
    await saveCaller(home, environment, caller);
  }
  return {
    conversation,
    ...(caller && { environment }),
    ...(profile && { agent: adapter.kind, profile: profile.name }),
    ...(worktree && (await planWorktree(home, env, cwd, worktree))),
  };
}

/** Two processes on one conversation would each lose the other's turns. */
async function refuseUnlessFree(
  { kind, conversations }: Adapter,
  env: Environment,
  conversation: string,
): Promise<void> {
  if (conversations?.holderOf === undefined) {
    throw new Refusal(`${kind} has no conversations to carry on. Leave --conversation out.`);
  }
  if (!(await conversations.transcript(env, conversation).read()).begun) {
    throw new Refusal(
      `${kind} has no conversation ${conversation} on this host. Give its whole id, and with --agent the agent that began it.`,
    );
  }
  const pid = await conversations.holderOf(env, conversation);
  if (pid === null) return;
  throw new Refusal(
    `Process ${pid} of ${kind} has that conversation open, or may have. Quit it, and try again.`,
  );
}

/** Agents extend the trust of a repository's own checkout to its worktrees. */
export async function untrustedFolder(
  { agent, args, cwd, environment, inWorktree }: RunnerRequest<"untrusted">,
  context: ServiceContext,
): Promise<RunnerReply<"untrusted">> {
  const { home } = context;
  const choice = chooseAgent(home, agent);
  const caller = await readCaller(home, environment);
  const env = await environmentFor(home, choice, environmentOf(context, caller), caller?.added);
  const folder = (inWorktree && (await ownCheckoutOf(cwd, env))) || cwd;
  const setting = { args: [...(choice.profile?.args ?? []), ...args], cwd: folder, env };
  return { folder: (await wouldAskForTrust(choice, setting)) ? folder : null };
}

/** Refuses checks that this host could never evaluate, and gives all that a new session is held to. */
export async function checkTerms(
  request: RunnerRequest<"terms">,
  { context, settings, replica }: RunnerParts,
): Promise<RunnerReply<"terms">> {
  const { checks: asked, cwd, environment, land, pr, withDefaults, agent } = request;
  const session = await replica.find(request.session ?? "");
  const env = await (session
    ? sessionEnvironment(context, session)
    : environmentById(context, environment));
  const setting = { cwd, env, timeoutMs: VET_TIMEOUT_MS };
  const defaults = withDefaults ? await defaultsFor(context.home, cwd, env) : {};
  const checks = [...new Set([...(defaults.checks ?? []), ...asked])];
  await Promise.all(checks.map((check) => vet(check, setting)));
  const reviewers = await reviewersIn(checks, context.home, {
    env,
    cwd: session?.spec.worktree?.source ?? cwd,
  });
  const timeout =
    !withDefaults && asksForApprovals(context.home, agent)
      ? await timeoutFor(cwd, env)
      : defaults.permission_timeout;
  const target = pr
    ? { ...(await findPullRequestTarget(cwd, env, land ?? defaults.land)), pr }
    : land && (await findTarget(new Git(cwd, env), land));
  return {
    gate: {
      checks: checks.length > 0 ? checks : undefined,
      reviewers: reviewers.length > 0 ? reviewers : undefined,
      land: target || undefined,
    },
    setup: defaults.setup,
    exits: {
      idleMs: settings.idleLimitMs,
      blockedMs: settings.blockedGraceMs,
      lifetimeMs: settings.lifetimeMs,
      nudges: settings.nudgesMax,
      revivals: settings.revivalsMax,
      checkRetries: settings.checkRetries,
      permissionMs: parseDuration(timeout ?? "") ?? settings.permissionTimeoutMs ?? undefined,
    },
  };
}

function asksForApprovals(home: Home, agent: string | undefined): boolean {
  return (
    agent !== undefined &&
    chooseAgent(home, agent).adapter.conversations?.readApproval !== undefined
  );
}

/** The repository's permission timeout. It can only deny, so the file need not be trusted. */
async function timeoutFor(cwd: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const checkout = await ownCheckoutOf(cwd, env);
  return checkout === null ? undefined : readRepositorySettings(checkout)?.permission_timeout;
}

/** What the repository that holds `cwd` asks for. Refuses a file that no person has trusted. */
export async function defaultsFor(
  home: Home,
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<RepositoryDefaults> {
  const checkout = await ownCheckoutOf(cwd, env);
  return checkout === null ? {} : trustedSettings(home, checkout);
}

/** Refuses a reviewer that could not start, now rather than when the work is finished. */
async function reviewersIn(
  checks: readonly string[],
  home: Home,
  { env, cwd }: { env: Environment; cwd: string },
): Promise<NonNullable<Gate["reviewers"]>> {
  const reviewers: NonNullable<Gate["reviewers"]> = [];
  for (const check of checks.map(parseCheck)) {
    if (check?.kind !== "review" || check.agent === PERSON) continue;
    const choice = chooseAgent(home, check.agent);
    const { adapter, profile } = choice;
    if (adapter.conversations === null) {
      throw new Refusal(
        `${check.agent} is no agent that can be asked for a review. For a command, use 'cmd:COMMAND'.`,
      );
    }
    await adapter.check({
      args: [...(profile?.args ?? [])],
      cwd,
      env: await environmentFor(home, choice, env),
    });
    reviewers.push({ name: check.agent, agent: adapter.kind, profile: profile?.name });
  }
  return reviewers;
}
