import { resultsFor } from "../checks/results.ts";
import { checksDue, nextRound } from "../checks/rounds.ts";
import { isLandingCheck, isReviewCheck } from "../landing/gate.ts";
import { byAge, landingDue, landingOf } from "../landing/queue.ts";
import { reviewFinding } from "../landing/review.ts";
import { headerFor } from "../ledger/state.ts";
import { passes } from "./git.testlib.ts";
import { Runner } from "./runner.testlib.ts";

const found = (result, summary) => ({ result, summary, output: "" });
const IN_QUEUE = { ...found("unknown", "it is in the queue"), pending: true };

/** Submits, checks and lands, in the steps that the real runner takes. It can crash between any two. */
export class PlanRunner extends Runner {
  #world;
  /** The rest of a landing that is under way. It stands for the queue's lock too. */
  landing = null;

  constructor(world) {
    super(world);
    this.#world = world;
  }

  /** Fixes the commit, or runs a round of checks on it. False if that changed nothing. */
  check(id) {
    const { git, now } = this.#world;
    const session = this.view.catchUp().get(id);
    const claim = session && landingOf(session) === null && checksDue(session);
    if (!claim) return false;
    const { item, report } = claim;
    const submission = item.submissions.get(report.id);
    if (submission === undefined) {
      const work = structuredClone(git.worktrees.get(id));
      const change = { patch: JSON.stringify(git.changesOf(work)), from: work.base, diff: "" };
      const entry = { type: "submission", report: report.id, commit: git.commit(work), change };
      return this.view.append({ ...headerFor(session, now, item), ...entry });
    }
    const findingOf = (check) => {
      if (isLandingCheck(check)) return IN_QUEUE;
      if (isReviewCheck(check)) return reviewFinding(session, claim, check.split(":")[1]);
      return found(passes(git.filesOf(submission.commit)) ? "pass" : "fail", "it ran");
    };
    const results = [];
    for (const last of resultsFor(item, report.id)) {
      const isDue = last.result !== "pass" && results.every(({ result }) => result === "pass");
      results.push(isDue ? { check: last.check, ...findingOf(last.check) } : last);
    }
    const round = nextRound(session, claim, results, now);
    return round !== null && this.view.append(round);
  }

  /** Takes one step of the oldest landing. False if there is none. */
  land() {
    if (this.landing === null) {
      const sessions = [...this.view.catchUp().ledger.sessions.values()];
      const [oldest] = sessions.flatMap((session) => landingDue(session) ?? []).sort(byAge);
      if (oldest === undefined) return false;
      this.landing = this.#try(oldest);
    }
    if (this.landing.next().done) this.landing = null;
    return true;
  }

  *#try(landing) {
    const { session, report, results, isWithdrawn } = landing;
    const stands = () => {
      const due = landingDue(session);
      return due?.report === report && due.isWithdrawn === isWithdrawn;
    };
    const finding = yield* this.#land(landing, stands);
    yield;
    if (finding === null || !stands()) return;
    const all = results.with(-1, { check: results.at(-1).check, ...finding });
    const round = nextRound(session, landing, all, this.#world.now);
    if (round !== null) this.view.append(round);
  }

  *#land(landing, stands) {
    const { git } = this.#world;
    const { session, item, report } = landing;
    const work = git.commits.get(landing.work);
    for (;;) {
      const onto = git.tip;
      const stored = item.candidates.filter((candidate) => candidate.report === report.id);
      const there = stored.find(({ commit }) => git.main.includes(commit));
      yield;
      if (there) return yield* this.#finish(landing, there.commit);
      if (landing.isWithdrawn) return { ...found("unknown", "it was stopped"), stopped: true };

      let commit = stored.at(-1)?.onto === onto ? stored.at(-1).commit : null;
      if (commit === null) {
        const { files, conflicts, isEmpty } = git.merge(onto, work);
        if (isEmpty) return yield* this.#finish(landing, onto);
        yield;
        if (!stands()) return null;
        if (conflicts || !passes(files)) {
          git.worktrees.set(session.id, { base: onto, files });
          return found("fail", conflicts ? "it conflicts" : "it fails on top of the target");
        }
        commit = git.commit({ files, work, task: session.id, item: item.id, report: report.id });
        const number = item.candidates.length + 1;
        if (!this.#store(landing, { type: "candidate", number, onto, commit })) return null;
        yield;
      }
      this.view.catchUp();
      if (!stands()) return null;
      yield;
      git.move(onto, commit);
      yield;
    }
  }

  *#finish(landing, commit) {
    this.#store(landing, { type: "landed", commit });
    yield;
    this.#world.git.freshWorktree(landing.session.id);
    return found("pass", "it landed");
  }

  #store({ session, item, report }, entry) {
    const header = headerFor(session, this.#world.now, item);
    return this.view.append({ ...header, report: report.id, ...entry });
  }
}
