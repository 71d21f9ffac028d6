// Gathers a pull request's news for its author, and makes its worktree ready to act on that.
import {
  conflictKey,
  excerpt,
  failuresPiece,
  isCommand,
  LOGS_SHOWN_MAX,
  newFailures,
  newsFinding,
  type Piece,
  type PullRequestDetails,
  type Talk,
  talkPieces,
  targetName,
} from "@bestir/core";
import {
  conflictedFiles,
  Git,
  readBranch,
  readLog,
  readTarget,
  returnToAuthor,
  stopMerging,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import type { PullRequestJob } from "./job.ts";

const FILES_LENGTH_MAX = 1_000;

/** Null if there is nothing that the author has not been `told`. */
export async function newsFor(
  job: PullRequestJob,
  pull: PullRequestDetails,
  talk: Talk,
  told: ReadonlySet<string>,
): Promise<Finding | null> {
  const { session, target, git } = job;
  const onto =
    pull.hasConflict && !told.has(conflictKey(pull)) ? await readTarget(git, target) : null;
  // For a moment after a push, GitHub can still speak of the conflict that it resolved.
  const conflictsWith = onto !== null && !(await git.contains(job.work, onto)) ? onto : null;
  const failures = newFailures(pull, told);
  const remarks = talkPieces(talk, told, {
    isCommand: isCommand(session),
    parkedAt: session.launch?.exit?.at,
  });
  if (conflictsWith === null && failures.length === 0 && remarks.length === 0) return null;

  // It must not merge while its author is at work on it, or after that has failed.
  if (target.pr?.autoMerge) await stopMerging(job, pull);
  const logs: (string | null)[] = [];
  for (const { job: id } of failures.slice(0, LOGS_SHOWN_MAX))
    logs.push(id ? await readLog(job, id) : null);
  if (!job.stands()) return null;
  const { work, advice } = await catchUpWithBranch(job, pull);
  const pieces = [
    ...(conflictsWith === null ? [] : [await conflictPiece({ ...job, work }, pull, conflictsWith)]),
    ...(failures.length === 0 ? [] : [failuresPiece(pull, failures, logs)]),
    ...remarks,
  ];
  return newsFinding(
    pull.number,
    pieces,
    `${advice}Bestir pushes what you change when you report done. If nothing needs changing, just report done.`,
  );
}

/** Brings in what others have pushed, such as a suggestion that a reviewer applied. */
async function catchUpWithBranch(
  { git, source, work, worktree, env }: PullRequestJob,
  pull: PullRequestDetails,
): Promise<{ work: string; advice: string }> {
  const onto = pull.headSha === work ? null : await readBranch(git, source);
  if (onto === null || onto === work) return { work, advice: "" };
  const advice = await returnToAuthor(worktree.path, env, { work, onto, name: targetName(source) });
  return { work: onto, advice: `Others have pushed to your branch. ${advice}\n` };
}

async function conflictPiece(
  job: PullRequestJob,
  pull: PullRequestDetails,
  onto: string,
): Promise<Piece> {
  const { worktree, env, work } = job;
  const name = targetName(job.target);
  const advice = await returnToAuthor(worktree.path, env, { work, onto, name });
  const files = await conflictedFiles(Git.at(worktree.path, env)).catch(() => []);
  const where = files.length === 0 ? "." : `, in:\n${excerpt(files.join("\n"), FILES_LENGTH_MAX)}`;
  return {
    keys: [conflictKey(pull)],
    gist: "a conflict",
    text: `It conflicts with ${name}${where}\n${advice}`,
  };
}
