// What a landing by pull request works with, and the two ways in which GitHub ends one.
import { headerFor, type PullRequestHead, targetName } from "@bestir/core";
import { type Access, gitHubRemotes, readPullRequests, readTarget, topOf } from "@bestir/git";
import type { Finding, PullRequestEntry } from "@bestir/protocol";
import { found } from "../../checks/programs.ts";
import { finish, type Job } from "../job.ts";

/** Where a pull request goes, and where its branch is pushed: to a fork, if `remote.pushDefault` names one. */
export interface Route {
  readonly remote: string;
  readonly repository: Access["repository"];
  readonly source: { readonly remote: string; readonly branch: string; readonly owner: string };
}

export type PullRequestJob = Job & Route & Pick<Access, "gitHub">;

export async function routeOf({ worktree, env, target }: Job): Promise<Route> {
  const remotes = await gitHubRemotes(topOf(worktree.repository), env);
  const remote = target.remote ?? "";
  const repository = remotes?.all.get(remote);
  if (!remotes || !repository)
    throw new Error(`The remote ${remote} has gone, or is no longer on GitHub.`);
  const fork = remotes.config.get("remote.pushdefault") ?? remote;
  const owner = remotes.all.get(fork)?.owner;
  const source =
    owner === undefined ? { remote, owner: repository.owner } : { remote: fork, owner };
  return { remote, repository, source: { ...source, branch: worktree.branch } };
}

/** The pull request of the session's branch, as it is this moment. */
export async function findPull(
  job: PullRequestJob,
): Promise<{ pull: PullRequestHead | null; repositoryId: string }> {
  const ref = { branch: job.source.branch, owners: [job.source.owner.toLowerCase()] };
  const { heads, repositoryId } = await readPullRequests(job, [ref], []);
  return { pull: heads[0] ?? null, repositoryId };
}

export async function storePullRequest(
  { replica, session, item, report }: PullRequestJob,
  { number, url }: PullRequestHead,
  step: PullRequestEntry["step"],
): Promise<void> {
  const header = headerFor(session, Date.now(), item);
  await replica.append({ ...header, type: "pull-request", report: report.id, step, number, url });
}

/** It has landed only once the fetched target has it, so that what comes after starts from there. */
export async function merged(job: PullRequestJob, pull: PullRequestHead): Promise<Finding> {
  const { number, url, base, mergeCommit } = pull;
  const { gitWithoutSignal, target } = job;
  const tip = await readTarget(gitWithoutSignal, target);
  const commit = mergeCommit ?? (base === target.branch ? tip : null);
  if (commit !== null && (await gitWithoutSignal.contains(tip, commit))) {
    return finish(job, commit, `pull request #${number} was merged as`);
  }
  const cause = `It was merged into ${base}, and ${targetName(target)} lacks it so far.\n${url}`;
  return found("unknown", `pull request #${number} was merged, but not seen on the target`, cause);
}

/** A person has decided, so neither the author nor a new try is to open another. */
export function closed({ number, url }: PullRequestHead): Finding {
  return {
    ...found("fail", `pull request #${number} was closed without being merged`, url),
    goesBack: "never",
  };
}
