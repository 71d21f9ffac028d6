// What every way of landing works with, and how each ends.
import type { Replica } from "@bestir/bus";
import { headerFor, type Landing } from "@bestir/core";
import { followLanding, Git, SLOW_GIT_TIMEOUT_MS, topOf } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import type { CandidateEntry, Finding, Worktree } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { found } from "../checks/programs.ts";
import { sessionEnvironment } from "../environment.ts";

export interface LandingParts {
  readonly context: ServiceContext;
  readonly settings: Settings;
  readonly replica: Replica;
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
  const [top, timeoutMs] = [topOf(worktree.repository), SLOW_GIT_TIMEOUT_MS];
  const git = new Git(top, env, { timeoutMs, signal: parts.signal });
  return {
    ...parts,
    ...landing,
    env,
    worktree,
    git,
    gitWithoutSignal: new Git(top, env, { timeoutMs }),
  };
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
  const { replica, session, item, report, worktree, env, work } = job;
  await replica.append({
    ...headerFor(session, Date.now(), item),
    type: "landed",
    report: report.id,
    commit,
  });
  job.leaveQueue();
  await followLanding(worktree.path, env, work, commit);
  return found("pass", `${words} ${commit.slice(0, 10)}`);
}

/** The last word on a withdrawn landing. `note` is for the person who withdrew it. */
export function stopped(note: string = ""): Finding {
  return { ...found("unknown", "it was stopped", note), stopped: true };
}
