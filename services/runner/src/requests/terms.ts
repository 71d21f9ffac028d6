import { chooseAgent, environmentFor } from "@bestir/agents";
import { PERSON, parseDuration, type Session } from "@bestir/core";
import { findPullRequestTarget, findTarget, Git, ownCheckoutOf } from "@bestir/git";
import type { Environment, Home } from "@bestir/machine";
import {
  type Gate,
  parseCheck,
  Refusal,
  type ReplyOf,
  type RepositoryDefaults,
  type RequestOf,
  type RunnerOperations,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { readRepositorySettings, type Settings, trustedSettings } from "@bestir/settings";
import { vet } from "../checks/evaluate.ts";
import { environmentById, sessionEnvironment } from "../environment.ts";

/** The caller is waiting, and gives the host only a little longer than this. */
const VET_TIMEOUT_MS = 2_000;

/** Refuses checks that this host could never evaluate, and gives all that a new session is held to. */
export async function checkTerms(
  {
    checks: asked,
    cwd,
    environment,
    land,
    pr,
    withDefaults,
    agent,
  }: RequestOf<RunnerOperations["terms"]>,
  context: ServiceContext,
  session: Session | undefined,
  settings: Settings,
): Promise<ReplyOf<RunnerOperations["terms"]>> {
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
