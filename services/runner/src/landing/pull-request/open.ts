// Gets a `done`'s commit into the session's one pull request. GitHub is the record: each step asks it
// what is there, so after a crash nothing is pushed or opened twice.
import { isForEndedWork, type PullRequestHead, pullRequestText, targetName } from "@bestir/core";
import {
  commitsSince,
  dropsOthersWork,
  fetchCommit,
  openPullRequest,
  pushBranch,
  readBranch,
  readTarget,
  returnToAuthor,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { found, pending } from "../../checks/programs.ts";
import { finish, storeCandidate } from "../job.ts";
import { closed, findPull, type PullRequestJob, storePullRequest } from "./job.ts";

/** Null once the pull request has been seen to hold the work, and that is stored. */
export async function open(job: PullRequestJob): Promise<Finding | null> {
  const { session, item, report, target, work, git } = job;
  let { pull, repositoryId } = await findPull(job);
  if (pull?.state === "closed" && !isForEndedWork(session, pull.number)) return closed(pull);
  const isHeld = pull !== null && pull.state !== "closed" && (await holdsWork(job, pull));
  const tip = await readTarget(git, target);
  const onto = await git.text("merge-base", tip, work);
  const isEmpty = (await git.text("diff", "--name-only", onto, work, "--")) === "";
  if (isEmpty && !isHeld && pull?.state !== "open") {
    return finish(job, tip, "nothing to land, as all of it is in");
  }

  const isStored = item.candidates.at(-1)?.report === report.id;
  if (!isStored && (await storeCandidate(job, onto, work)) === null)
    return pending("it was withdrawn");
  await job.replica.catchUp();
  if (!job.stands()) return pending("it was withdrawn");
  if (pull === null || !isHeld) {
    const obstacle = await push(job, pull, tip);
    if (obstacle !== null) return obstacle;
    pull =
      pull?.state === "open" ? (await findPull(job)).pull : await create(job, repositoryId, onto);
    if (pull === null || !(await holdsWork(job, pull)))
      return pending("GitHub has yet to see the push");
  }
  await storePullRequest(job, pull, "open");
  return null;
}

/**
 * Whether the pull request contains the work, perhaps under others' commits. If its head is another
 * commit that Bestir pushed, the author has since dropped that commit, so the work must be pushed.
 */
export async function holdsWork(
  job: PullRequestJob,
  { headSha }: PullRequestHead,
): Promise<boolean> {
  if (headSha === job.work || wasPushedHere(job, headSha)) return headSha === job.work;
  await fetchCommit(job.git, job.remote, headSha);
  return job.git.contains(headSha, job.work);
}

function wasPushedHere({ session }: PullRequestJob, commit: string): boolean {
  return session.items.some(({ candidates }) => candidates.some((one) => one.commit === commit));
}

/**
 * Whether a push may overwrite `tip`. It may overwrite only the author's own commits, as after a
 * rebase, or commits that a merged or closed pull request still holds.
 */
async function mayReplace(
  job: PullRequestJob,
  pull: PullRequestHead | null,
  { tip, base }: { tip: string; base: string },
): Promise<boolean> {
  if (pull?.state !== "open") return wasPushedHere(job, tip) || pull?.headSha === tip;
  // What Bestir pushed can hold a colleague's commits, which it had merged into the worktree.
  return (
    wasPushedHere(job, tip) && !(await dropsOthersWork(job.git, { work: job.work, tip, base }))
  );
}

async function push(
  job: PullRequestJob,
  pull: PullRequestHead | null,
  base: string,
): Promise<Finding | null> {
  const { git, source, work, worktree, env } = job;
  const tip = await readBranch(git, source);
  if (tip === work) return null;
  const isBehind = tip === null || (await git.contains(work, tip));
  if (!isBehind && !(await mayReplace(job, pull, { tip, base }))) {
    if (!wasPushedHere(job, tip) && (await git.contains(tip, work))) return null;
    const advice = await returnToAuthor(worktree.path, env, {
      work,
      onto: tip,
      name: targetName(source),
    });
    return {
      ...found("fail", "somebody else has pushed to its branch", advice),
      goesBack: "freely",
    };
  }
  const objection = await pushBranch(git, source, work, isBehind ? null : tip);
  return objection === null
    ? null
    : found("unknown", `${source.remote} did not take the push`, objection);
}

async function create(
  job: PullRequestJob,
  repositoryId: string,
  onto: string,
): Promise<PullRequestHead> {
  const { repository, source, target } = job;
  const { owner, name } = repository;
  const [first] = (await commitsSince(job.git, onto, job.work)).filter(
    ({ parents }) => parents.length < 2,
  );
  const [subject = ""] = first?.message.split("\n") ?? [];
  return openPullRequest(job, {
    repositoryId,
    headRefName: source.owner === owner ? source.branch : `${source.owner}:${source.branch}`,
    baseRefName: target.branch,
    ...pullRequestText(job.session, job, subject, `${owner}/${name}`),
  });
}
