import {
  checksDue,
  currentLaunch,
  type DoneClaim,
  isLandingCheck,
  isReviewCheck,
  landingOf,
  nextRound,
  recheckDelayMs,
  resultsFor,
  type Session,
  wasDecided,
} from "@bestir/core";
import { noteByProducts, sortChanges } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import {
  type CheckResult,
  checksClaimId,
  type Finding,
  messageOf,
  parseCheck,
  Refusal,
} from "@bestir/protocol";
import { HURRIED_GAP_MS, pause } from "@bestir/runtime";
import { sessionEnvironment } from "../environment.ts";
import { submissionFor } from "../landing/submit.ts";
import type { RunnerParts } from "../parts.ts";
import type { Worktrees } from "../sessions/worktrees.ts";
import { type Checked, evaluate } from "./evaluate.ts";
import { found, pending } from "./programs.ts";

/** How soon a check that is running is stopped, once its `done` no longer stands. */
const SUPERVISE_INTERVAL_MS = 250;
const STANDBY_INTERVAL_MS = 1_000;
const FILES_NAMED_MAX = 20;

interface CheckerParts extends RunnerParts, Pick<Checked, "gitHub" | "merges"> {
  readonly worktrees: Worktrees;
}

/**
 * Runs the checks of this host's sessions, and stores what it finds. It decides nothing: the
 * wake-router rules on what is stored. Each session's checks are run under a claim of their own, so
 * that two runners never run them at once, and a long one holds up no delivery.
 */
export class Checker {
  readonly #parts: CheckerParts;
  /** By session: the `done` being checked, how many rounds it has had, and the times of the last and the next. */
  readonly #watched = new Map<
    string,
    { report: string; rounds: number; at: number; dueAt: number }
  >();
  /** Sessions for which something has changed since their last round began. */
  readonly #hurried = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #stopping = new AbortController();

  constructor(parts: CheckerParts) {
    this.#parts = parts;
  }

  /** Starts a round of checks if one is due. Returns how soon to come again. */
  async reconcile(id: string): Promise<number | null> {
    const { replica, claims, context } = this.#parts;
    const session = replica.ledger.sessions.get(id);
    // The lander takes over once only the landing is left.
    const claim = session && landingOf(session) === null && checksDue(session);
    if (!session || !claim) {
      this.#watched.delete(id);
      this.#hurried.delete(id);
      claims.forget({ host: context.host, id: checksClaimId(id) });
      return null;
    }
    if (this.#running.has(id)) return SUPERVISE_INTERVAL_MS;
    const watch = this.#watched.get(id);
    if (watch?.report === claim.report.id) {
      const dueAt = this.#hurried.has(id) ? watch.at + HURRIED_GAP_MS : watch.dueAt;
      const leftMs = dueAt - performance.now();
      if (leftMs > 0) return leftMs;
    }
    if (!(await this.#hold(session))) return STANDBY_INTERVAL_MS;
    await replica.catchUp();
    if (checksDue(session)?.report !== claim.report) return 0;

    // An API can lag behind its own webhook, so after a webhook the backoff starts over.
    if (this.#hurried.delete(id)) this.#watched.delete(id);
    // It runs apart from this call, so that a long test suite does not read as a stuck runner.
    this.#running.set(
      id,
      this.#runRound(session, claim).finally(() => this.#running.delete(id)),
    );
    return SUPERVISE_INTERVAL_MS;
  }

  /** Brings forward the session's next round, if the news concerns a check that has yet to pass. */
  hurry(session: Session, concerns: (check: string) => boolean): boolean {
    const claim = checksDue(session);
    const results = claim ? resultsFor(claim.item, claim.report.id) : [];
    const isConcerned = results.some(({ check, result }) => result !== "pass" && concerns(check));
    if (isConcerned) this.#hurried.add(session.id);
    return isConcerned;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#running.values());
  }

  async #hold({ host, id }: Session): Promise<boolean> {
    return (await this.#parts.claims.win({ host, id: checksClaimId(id) }, "act")) !== null;
  }

  async #runRound(session: Session, claim: DoneClaim): Promise<void> {
    const { replica, settings, context } = this.#parts;
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.#stopping.signal]);
    const supervision = this.#supervise(session, claim, signal).finally(() => over.abort());
    let results = resultsFor(claim.item, claim.report.id);
    try {
      results = await this.#run(session, claim, results, signal);
      const round = signal.aborted ? null : nextRound(session, claim, results, Date.now());
      if (round !== null && (await replica.append(round))) {
        const found = results.map(({ result }) => result);
        context.log.info({ session: session.id, report: round.report, found }, "checked");
      }
    } catch (error) {
      context.log.warn({ session: session.id, cause: messageOf(error) }, "will check again");
    } finally {
      over.abort();
      await supervision;
    }
    const watch = this.#watched.get(session.id);
    const rounds = (watch?.report === claim.report.id ? watch.rounds : 0) + 1;
    const at = performance.now();
    const dueAt = at + recheckDelayMs(results, rounds, settings.pullRequestPollMs);
    this.#watched.set(session.id, { report: claim.report.id, rounds, at, dueAt });
  }

  /** A check that has passed is not run again for the same `done`, so watching for a merge reruns no tests. */
  async #run(
    session: Session,
    claim: DoneClaim,
    standing: CheckResult[],
    signal: AbortSignal,
  ): Promise<CheckResult[]> {
    const { context, settings, gitHub, merges } = this.#parts;
    const obstacle = standing.some(({ check }) => isAboutCommit(check))
      ? await this.#submit(session, claim, signal)
      : null;
    const env = await sessionEnvironment(context, session);
    const setting = { cwd: session.spec.cwd, env, timeoutMs: settings.checkTimeoutMs, signal };
    const results: CheckResult[] = [];
    for (const last of standing) {
      const { check, result } = last;
      const isItsTurn = !isAboutCommit(check) || results.every((one) => one.result === "pass");
      if (obstacle !== null) results.push(last === standing.at(-1) ? { check, ...obstacle } : last);
      else if (result === "pass" || signal.aborted || !isItsTurn) results.push(last);
      else if (isLandingCheck(check)) results.push({ check, ...pending("it is in the queue") });
      else {
        const look = () =>
          evaluate(check, setting, { session, seq: claim.report.seq, gitHub, merges });
        const isCommand = parseCheck(check)?.kind === "cmd";
        const finding = await (isCommand ? notingByProducts(session, claim, env, look) : look());
        results.push({ check, ...finding });
      }
    }
    return results;
  }

  /** Fixes the commit that the `done` stands for, unless that is done. Gives what prevents it, or null. */
  async #submit(session: Session, claim: DoneClaim, signal: AbortSignal): Promise<Finding | null> {
    const { context, replica, worktrees } = this.#parts;
    if (claim.item.submissions.has(claim.report.id)) return null;
    try {
      const env = await sessionEnvironment(context, session);
      // Finished work may have been cleaned away before someone asked to land it.
      const made = claim.item.dispatch.landsOnly
        ? await worktrees.make(session, env, signal)
        : null;
      if (made instanceof Refusal) throw made;
      if (made?.failure) return found("fail", "its worktree cannot be made again", made.failure);
      const submission = await submissionFor(session, claim, env);
      if ("obstacle" in submission)
        return found("fail", "the work cannot be committed", submission.obstacle);
      await replica.append(submission);
      return null;
    } catch (error) {
      return found("unknown", "the work could not be committed", messageOf(error));
    }
  }

  /** Renews the claim, and returns once it is lost, the `done` has gone, or `signal` aborts. */
  async #supervise(session: Session, { report }: DoneClaim, signal: AbortSignal): Promise<void> {
    let renewedAt = performance.now();
    while (!signal.aborted && checksDue(session)?.report === report) {
      if (performance.now() - renewedAt > this.#parts.settings.leaseMs / 3) {
        if (!(await this.#hold(session).catch(() => false))) return;
        renewedAt = performance.now();
      }
      await pause(SUPERVISE_INTERVAL_MS, signal);
    }
  }
}

/** A review and a landing are about one commit, and come only once all before them have passed. */
function isAboutCommit(check: string): boolean {
  return isReviewCheck(check) || isLandingCheck(check);
}

/** Runs a command check, and notes what it changes in the session's worktree as nobody's work. */
async function notingByProducts(
  session: Session,
  { item, report }: DoneClaim,
  env: Environment,
  run: () => Promise<Finding>,
): Promise<Finding> {
  const path = session.spec.worktree?.path;
  if (path === undefined) return run();
  // Once the work is committed, nothing that is left is part of it.
  const before = item.submissions.has(report.id)
    ? { own: [] }
    : await sortChanges(path, env, (id) => wasDecided(session, id)).catch(() => null);
  // Where git cannot list the changes it cannot commit them either, and the check is still of use.
  if (before === null) return run();
  const wasRunning = currentLaunch(session) !== null;
  const { length: attempts } = session.attempts;
  const finding = await run();
  const during = wasRunning || session.attempts.length > attempts ? report.id : undefined;
  const leftOut = await noteByProducts(path, env, { own: before.own, during }).catch(() => []);
  return leftOut.length > 0 ? { ...finding, leftOut: leftOut.slice(0, FILES_NAMED_MAX) } : finding;
}
