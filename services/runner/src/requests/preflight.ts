import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { type Adapter, chooseAgent, environmentFor, wouldAskForTrust } from "@bestir/agents";
import { oneLine } from "@bestir/core";
import { ownCheckoutOf, planWorktree } from "@bestir/git";
import {
  CallerEnvironments,
  type Environment,
  membershipOf,
  refuseIfDiskIsLow,
} from "@bestir/machine";
import {
  PATH_LENGTH_MAX,
  Refusal,
  type ReplyOf,
  type RequestOf,
  type RunnerOperations,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { environmentOf } from "../environment.ts";

/** Refuses a session while its caller is still there to be told, rather than failing it later. */
export async function preflight(
  request: RequestOf<RunnerOperations["preflight"]>,
  context: ServiceContext,
): Promise<ReplyOf<RunnerOperations["preflight"]>> {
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
  const callers = new CallerEnvironments(home);
  const caller = await callers.read(request.environment);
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
    await callers.save(environment, caller);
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
  { agent, args, cwd, environment, inWorktree }: RequestOf<RunnerOperations["untrusted"]>,
  context: ServiceContext,
): Promise<ReplyOf<RunnerOperations["untrusted"]>> {
  const { home } = context;
  const choice = chooseAgent(home, agent);
  const caller = await new CallerEnvironments(home).read(environment);
  const env = await environmentFor(home, choice, environmentOf(context, caller), caller?.added);
  const folder = (inWorktree && (await ownCheckoutOf(cwd, env))) || cwd;
  const setting = { args: [...(choice.profile?.args ?? []), ...args], cwd: folder, env };
  return { folder: (await wouldAskForTrust(choice, setting)) ? folder : null };
}
