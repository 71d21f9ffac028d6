// A landing by way of a pull request. `open.ts` gets the work into one. From then on each step acts
// on the latest reading of it, and costs nothing while that stays the same.
import {
  graceMsFor,
  hasChangesRequested,
  nextMergeStep,
  type PullRequestDetails,
  type PullRequestReading,
  type Talk,
  toldNews,
} from "@bestir/core";
import {
  askToMerge,
  type PullRequestWatch,
  readTalk,
  stopMerging,
  updateBranch,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { found, pending } from "../../checks/programs.ts";
import { type Job, stopped } from "../job.ts";
import {
  closed,
  findPull,
  merged,
  type PullRequestJob,
  type Route,
  routeOf,
  storePullRequest,
} from "./job.ts";
import { newsFor } from "./news.ts";
import { holdsWork, open } from "./open.ts";

/** One for each `done`. All that it remembers can be asked again. */
export class PullRequestLanding {
  readonly #watch: PullRequestWatch;
  readonly #onChange: () => void;
  #route: Route | undefined;
  #unfollow: (() => void) | undefined;
  #reading: PullRequestReading<PullRequestDetails> | undefined;
  #talk: { revision: string; value: Talk } | undefined;
  /** The pull request's head, and when it was first seen there. */
  #head = { commit: "", since: 0 };

  /** `onChange` says that another step is due. */
  constructor(watch: PullRequestWatch, onChange: () => void) {
    this.#watch = watch;
    this.#onChange = onChange;
  }

  /** How the landing stands. Null while that is as it was, as far as anybody knows. */
  async step(given: Job): Promise<Finding | null> {
    this.#route ??= await routeOf(given);
    const job: PullRequestJob = { ...given, ...this.#route, gitHub: this.#watch.gitHub };
    if (job.isWithdrawn) return withdraw(job);
    const { item, report, repository, env, signal } = job;
    const obstacle = item.pullRequests.has(report.id) ? null : await open(job);
    const number = item.pullRequests.get(report.id)?.number;
    if (obstacle !== null || number === undefined || signal.aborted) return obstacle;

    const wish = { repository, env, pull: number, isAwaited: true };
    this.#unfollow ??= this.#watch.follow(wish, (reading) => {
      this.#reading = reading;
      this.#onChange();
    });
    const reading = this.#reading;
    if (reading === undefined) return null;
    if (reading.kind === "ok") return this.#act(job, reading.value);
    const cause = reading.kind === "absent" ? "GitHub no longer shows it." : reading.detail;
    return found("unknown", `pull request #${number} cannot be read`, cause);
  }

  /** Stops following it. A later step begins again, with a reading that is newer than this moment. */
  stop(): void {
    this.#unfollow?.();
    this.#unfollow = undefined;
    this.#reading = undefined;
  }

  async #act(job: PullRequestJob, pull: PullRequestDetails): Promise<Finding | null> {
    const { session, item, report } = job;
    if (pull.state !== "open") return pull.state === "merged" ? merged(job, pull) : closed(pull);
    const told = toldNews(session);
    if (this.#talk?.revision !== pull.revision) {
      this.#talk = { revision: pull.revision, value: await readTalk(job, pull.number, told) };
    }
    const news = await newsFor(job, pull, this.#talk.value, told);
    if (news !== null) return news;

    if (this.#head.commit !== pull.headSha)
      this.#head = { commit: pull.headSha, since: performance.now() };
    const review =
      pull.review ?? (hasChangesRequested(this.#talk.value) ? "changes_requested" : null);
    const step = nextMergeStep(
      { ...pull, review },
      {
        autoMerge: job.target.pr?.autoMerge ?? false,
        wasAsked: item.pullRequests.get(report.id)?.step === "merge",
        isSettled:
          performance.now() - this.#head.since >= graceMsFor(job.settings.pullRequestPollMs),
      },
    );
    if (step.do === "wait") {
      const summary = `pull request #${pull.number} ${step.standing}`;
      return step.remedy
        ? found("unknown", summary, `${step.remedy}\n${pull.url}`)
        : pending(summary, pull.url);
    }
    await job.replica.catchUp();
    if (!job.stands()) return null;
    // With no signal, since a request that is cut short may still take effect.
    await (step.do === "merge" ? askToMerge : updateBranch)({ ...job, signal: undefined }, pull);
    if (step.do === "merge") await storePullRequest(job, pull, "merge");
    this.stop();
    this.#onChange();
    return null;
  }
}

/** The pull request stays open, since it holds work, but nothing that Bestir asked for may merge it now. */
async function withdraw(job: PullRequestJob): Promise<Finding> {
  const { item, report, target } = job;
  let { pull } = await findPull(job);
  if (pull?.state === "open" && target.pr?.autoMerge) {
    await stopMerging(job, pull).catch(async (error: unknown) => {
      ({ pull } = await findPull(job));
      if (pull?.state === "open") throw error;
    });
  }
  const isThisOne = item.pullRequests.get(report.id)?.number === pull?.number;
  if (pull?.state === "merged" && (isThisOne || (await holdsWork(job, pull)))) {
    const finding = await merged(job, pull);
    return finding.result === "pass" ? finding : stopped(finding.output);
  }
  return stopped(pull?.state === "open" ? `Its pull request stays open: ${pull.url}` : "");
}
