// One landing: ask git, build and check a candidate, store it, move the target, and ask git again.
import { join, relative } from "node:path";
import type { Replica } from "@bestir/bus";
import { describeResult, headerFor, type Landing, targetName } from "@bestir/core";
import {
  buildCandidate,
  followLanding,
  furnish,
  Git,
  type Move,
  moveTarget,
  readTarget,
  returnToAuthor,
  SLOW_GIT_TIMEOUT_MS,
  topOf,
  withScratchCheckout,
} from "@bestir/git";
import { derivedId, type Environment, makeFolder } from "@bestir/machine";
import { type CandidateEntry, type Finding, parseCheck, type Worktree } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { evaluate } from "../checks/evaluate.ts";
import { found, pending } from "../checks/programs.ts";
import { sessionEnvironment } from "../environment.ts";

/** A target that others keep moving gives the rest of the queue its turn after this many. */
const BUILDS_MAX = 3;

export interface LandingParts {
  readonly context: ServiceContext;
  readonly settings: Settings;
  readonly replica: Replica;
  readonly signal: AbortSignal;
  /** False once the `done` has been withdrawn, as by an abort or a follow-up. */
  stands(): boolean;
}

interface Job extends LandingParts, Landing {
  readonly env: Environment;
  readonly worktree: Worktree;
  readonly git: Git;
}

export async function land(parts: LandingParts, landing: Landing): Promise<Finding> {
  const { session, item, report, target } = landing;
  const worktree = session.spec.worktree as Worktree;
  const env = await sessionEnvironment(parts.context, session);
  const git = new Git(topOf(worktree.repository), env, {
    timeoutMs: SLOW_GIT_TIMEOUT_MS,
    signal: parts.signal,
  });
  const job: Job = { ...parts, ...landing, env, worktree, git };
  // Once the target may have moved, what git says is stored even if the `done` has been withdrawn.
  const witness = new Git(topOf(worktree.repository), env, { timeoutMs: SLOW_GIT_TIMEOUT_MS });

  let refused: { onto: string; objection: string | null } | undefined;
  for (let builds = 0; ; builds++) {
    const onto: string = await readTarget(refused ? witness : git, target);
    const stored = item.candidates.filter((candidate) => candidate.report === report.id);
    for (const { commit } of stored) {
      if (await witness.contains(onto, commit)) return finish(job, commit, "landed as");
    }
    if (refused?.onto === onto) {
      return found("unknown", `${targetName(target)} cannot be moved`, refused.objection ?? "");
    }
    if (builds === BUILDS_MAX) return pending(`${targetName(target)} keeps moving`);

    const last = stored.at(-1);
    const isReusable = last?.onto === onto && (await git.commitOf(last.commit)) !== null;
    const candidate: CandidateEntry | Finding = isReusable
      ? last
      : await checkedCandidate(job, onto);
    if ("result" in candidate) return candidate;
    await parts.replica.catchUp();
    if (!parts.stands()) return pending("it was withdrawn");
    const move: Move = {
      repository: worktree.repository,
      target,
      from: onto,
      to: candidate.commit,
    };
    refused = { onto, objection: await moveTarget(env, move) };
  }
}

/** Gives the candidate once it has passed and is stored, or else what stopped it. */
async function checkedCandidate(job: Job, onto: string): Promise<CandidateEntry | Finding> {
  const { context, replica, session, item, report, worktree, env, signal } = job;
  const name = targetName(job.target);
  const place = { repository: worktree.repository, name: derivedId(job.queue), commit: onto };
  const built = await withScratchCheckout(context.home, env, place, async (path, ownEnv) => {
    const git = new Git(path, ownEnv, { timeoutMs: SLOW_GIT_TIMEOUT_MS, signal });
    const made = await buildCandidate(git, onto, job.work);
    if ("conflicts" in made) {
      return found(
        "fail",
        `it conflicts with ${name}`,
        `These files conflict:\n${made.conflicts.join("\n")}`,
      );
    }
    return (made.commit !== onto && (await failureIn(job, path, ownEnv))) || made;
  });
  if ("result" in built) {
    if (built.result !== "fail" || !job.stands()) return built;
    const advice = await returnToAuthor(worktree.path, env, { work: job.work, onto, name });
    return found("fail", built.summary, `${built.output}\n${advice}`);
  }
  if (built.commit === onto) return finish(job, onto, `nothing to land, as all of it is in`);

  const entry: CandidateEntry = {
    ...headerFor(session, Date.now(), item),
    type: "candidate",
    report: report.id,
    number: item.candidates.length + 1,
    onto,
    commit: built.commit,
  };
  return job.stands() && (await replica.append(entry)) ? entry : pending("it was withdrawn");
}

/** Sets the candidate up as a worktree is, and runs the item's `cmd:` checks on it. */
async function failureIn(job: Job, path: string, env: Environment): Promise<Finding | null> {
  const { session, worktree, settings, signal } = job;
  const commands = job.results.filter(({ check }) => parseCheck(check)?.kind === "cmd");
  if (commands.length === 0) return null;
  const where = `on top of ${targetName(job.target)}`;
  const options = { env, signal, timeoutMs: SLOW_GIT_TIMEOUT_MS };
  const { failure } = await furnish({ ...worktree, path }, session.spec.setup, options);
  if (failure !== undefined) return found("fail", `its set-up fails ${where}`, failure);

  const cwd = join(path, relative(worktree.path, session.spec.cwd));
  // The folder that the session was started in need not be in the commit.
  await makeFolder(cwd);
  const setting = { cwd, env, timeoutMs: settings.checkTimeoutMs, signal };
  for (const { check } of commands) {
    const finding = await evaluate(check, setting, { session, seq: job.report.seq });
    if (finding.result === "pass") continue;
    return { ...finding, summary: `${where}, ${describeResult({ check, ...finding })}` };
  }
  return null;
}

async function finish(job: Job, commit: string, words: string): Promise<Finding> {
  const { replica, session, item, report, worktree, env, work } = job;
  await replica.append({
    ...headerFor(session, Date.now(), item),
    type: "landed",
    report: report.id,
    commit,
  });
  await followLanding(worktree.path, env, work, commit);
  return found("pass", `${words} ${commit.slice(0, 10)}`);
}
