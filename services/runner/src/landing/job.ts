import { headerFor, type Landing } from "@bestir/core";
import { followLanding, Git, topOf, withWorktreeLock } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import type { CandidateEntry, Finding, Worktree } from "@bestir/protocol";
import { found } from "../checks/programs.ts";
import { sessionEnvironment } from "../environment.ts";
import type { RunnerParts } from "../parts.ts";

export interface LandingParts extends Pick<RunnerParts, "context" | "settings" | "replica"> {
  readonly signal: AbortSignal;
  /** False once the `done` has been withdrawn, as by an abort or a follow-up. */
  stands(): boolean;
  /** Lets the next landing of its queue begin, while this one tidies up. */
  leaveQueue(): void;
}

export interface Job extends LandingParts, Landing {
  readonly env: Environment;
  readonly worktree: Worktree;
  readonly git: Git;
  /** A withdrawal does not stop this one: once the target may have moved, git's answer must be stored. */
  readonly gitWithoutSignal: Git;
}

export async function jobFor(parts: LandingParts, landing: Landing): Promise<Job> {
  const worktree = landing.session.spec.worktree as Worktree;
  const env = await sessionEnvironment(parts.context, landing.session);
  const top = topOf(worktree.repository);
  const git = Git.slow(top, env, parts.signal);
  return { ...parts, ...landing, env, worktree, git, gitWithoutSignal: Git.slow(top, env) };
}

/** Stores the commit that a branch is about to be moved to. Null if the `done` has been withdrawn. */
export async function storeCandidate(
  { replica, session, item, report, stands }: Job,
  onto: string,
  commit: string,
): Promise<CandidateEntry | null> {
  const entry: CandidateEntry = {
    ...headerFor(session, Date.now(), item),
    type: "candidate",
    report: report.id,
    number: item.candidates.length + 1,
    onto,
    commit,
  };
  return stands() && (await replica.append(entry)) ? entry : null;
}

export async function finish(job: Job, commit: string, words: string): Promise<Finding> {
  const { context, replica, session, item, report, worktree, env, work } = job;
  await replica.append({
    ...headerFor(session, Date.now(), item),
    type: "landed",
    report: report.id,
    commit,
  });
  job.leaveQueue();
  // Another runner of this host may now come to the same point.
  await withWorktreeLock(context.home, session.id, () =>
    followLanding(worktree.path, env, work, commit),
  );
  return found("pass", `${words} ${commit.slice(0, 10)}`);
}

/** The last word on a withdrawn landing. `note` is for the person who withdrew it. */
export function stopped(note: string = ""): Finding {
  return { ...found("unknown", "it was stopped", note), stopped: true };
}
