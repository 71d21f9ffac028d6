// One landing: ask git, build and check a candidate, store it, move the target, and ask git again.
import { join, relative } from "node:path";
import { describeResult, targetName } from "@bestir/core";
import {
  buildCandidate,
  furnish,
  Git,
  moveTarget,
  readTarget,
  returnToAuthor,
  SLOW_GIT_TIMEOUT_MS,
  withScratchCheckout,
} from "@bestir/git";
import { derivedId, type Environment, makeFolder } from "@bestir/machine";
import { type CandidateEntry, type Finding, parseCheck } from "@bestir/protocol";
import { commandSucceeds, found, pending } from "../checks/programs.ts";
import { finish, type Job, stopped, storeCandidate } from "./job.ts";

/** A target that others keep moving gives the rest of the queue its turn after this many. */
const BUILDS_MAX = 3;

export async function land(job: Job): Promise<Finding> {
  const { item, report, target, worktree, env, git, gitWithoutSignal } = job;
  let refused: { onto: string; objection: string | null } | undefined;
  for (let builds = 0; ; builds++) {
    const onto: string = await readTarget(refused ? gitWithoutSignal : git, target);
    const landed = await findLanded(job, onto);
    if (landed !== null) return landed;
    if (refused?.onto === onto) {
      return found("unknown", `${targetName(target)} cannot be moved`, refused.objection ?? "");
    }
    if (builds === BUILDS_MAX) return pending(`${targetName(target)} keeps moving`);

    const last = item.candidates.findLast((candidate) => candidate.report === report.id);
    const isReusable = last?.onto === onto && (await git.commitOf(last.commit)) !== null;
    const candidate: CandidateEntry | Finding = isReusable
      ? last
      : await checkedCandidate(job, onto);
    if ("result" in candidate) return candidate;
    await job.replica.catchUp();
    if (!job.stands()) return pending("it was withdrawn");
    const objection = await moveTarget(env, worktree.repository, target, onto, candidate.commit);
    refused = { onto, objection };
  }
}

/** Asks git whether a landing whose `done` has been withdrawn got there first. */
export async function stopLanding(job: Job): Promise<Finding> {
  const { item, report, gitWithoutSignal, target } = job;
  if (item.landed?.report === report.id) return finish(job, item.landed.commit, "landed as");
  return (await findLanded(job, await readTarget(gitWithoutSignal, target))) ?? stopped();
}

async function findLanded(job: Job, tip: string): Promise<Finding | null> {
  for (const { report, commit } of job.item.candidates) {
    const isThere = report === job.report.id && (await job.gitWithoutSignal.contains(tip, commit));
    if (isThere) return finish(job, commit, "landed as");
  }
  return null;
}

/** Gives the candidate once it has passed and is stored, or else what stopped it. */
async function checkedCandidate(job: Job, onto: string): Promise<CandidateEntry | Finding> {
  const { context, worktree, env, signal } = job;
  const name = targetName(job.target);
  const place = { repository: worktree.repository, name: derivedId(job.queue), commit: onto };
  const built = await withScratchCheckout(context.home, env, place, async (path, ownEnv) => {
    const git = Git.slow(path, ownEnv, signal);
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
  return (await storeCandidate(job, onto, built.commit)) ?? pending("it was withdrawn");
}

/** Sets the candidate up as a worktree is, and runs the item's `cmd:` checks on it. */
async function failureIn(job: Job, path: string, env: Environment): Promise<Finding | null> {
  const { session, worktree, settings, signal } = job;
  const commands = job.results.flatMap(({ check }) => {
    const parsed = parseCheck(check);
    return parsed?.kind === "cmd" ? { check, command: parsed.command } : [];
  });
  if (commands.length === 0) return null;
  const where = `on top of ${targetName(job.target)}`;
  const options = { env, signal, timeoutMs: SLOW_GIT_TIMEOUT_MS };
  const { failure } = await furnish({ ...worktree, path }, session.spec.setup, options);
  if (failure !== undefined) return found("fail", `its set-up fails ${where}`, failure);

  const cwd = join(path, relative(worktree.path, session.spec.cwd));
  // The folder that the session was started in need not be in the commit.
  await makeFolder(cwd);
  const setting = { cwd, env, timeoutMs: settings.checkTimeoutMs, signal };
  for (const { check, command } of commands) {
    const finding = await commandSucceeds(command, session.id, setting);
    if (finding.result === "pass") continue;
    return { ...finding, summary: `${where}, ${describeResult({ check, ...finding })}` };
  }
  return null;
}
