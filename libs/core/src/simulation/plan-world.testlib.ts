import { DEFAULT_EXITS } from "@bestir/protocol";
import { PERSON, reviewDue, reviewEntry, reviewerEntries } from "../landing/review.ts";
import { headerFor } from "../ledger/state.ts";
import { planEntries } from "../plans/plan.ts";
import { nextRuling, refusalOf } from "../sessions/outcomes.ts";
import { hasEnded, latestItem, standingBlock, treeOf } from "../sessions/session.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { Agent } from "./agent.testlib.ts";
import { Dice } from "./dice.testlib.ts";
import { passes, Repository } from "./git.testlib.ts";
import { PlanRunner } from "./plan-runner.testlib.ts";
import { Store, View } from "./store.testlib.ts";

export const PLAN = "plan";
const STORM_MOVES = 1_200;
const CALM_ROUNDS_MAX = 2_000;
/** Longer than any delay before a launch, and shorter than the limits that would end a stuck task. */
const QUIET_MS = 600_000;

/** One plan, its authors and reviewers, a person, two wake-routers, two runners and a repository. */
export class PlanWorld {
  now = 1_000_000;
  store = new Store();
  spool = [];
  agents = new Map();
  git = new Repository();
  /** The changes that a reviewer or the person has approved. */
  approved = new Set();
  /** Told of each launch, just before it. */
  onLaunch = () => {};
  #routers = [new View(this.store), new View(this.store)];
  #runners = [new PlanRunner(this), new PlanRunner(this)];
  #dice;
  #tasks = [];
  #count = 0;

  constructor(seed) {
    this.#dice = new Dice(seed);
    this.parallel = 1 + this.#dice.below(3);
    this.#runFile(3 + this.#dice.below(2));
  }

  newId(prefix) {
    return `${prefix}${++this.#count}`;
  }

  /** Anybody moves, in any order, on a view that may be stale. Anything may crash. */
  storm() {
    const dice = this.#dice;
    for (let moves = 0; moves < STORM_MOVES; moves++) {
      this.now += dice.oneIn(200) ? dice.below(30_000) : dice.below(20);
      const which = dice.below(2);
      const [router, runner] = [this.#routers[which], this.#runners[which]];
      dice.pick([router, runner.view]).read(dice.below(4), dice.below(2));
      const agent = dice.pick([...this.agents.values()]);
      const id = agent?.id ?? PLAN;
      dice.choose([
        [200, () => this.#drive(runner, id)],
        [120, () => agent?.move(() => this.#anyWork(agent))],
        [70, () => this.#route(router, id)],
        [15, () => this.#route(router, PLAN)],
        [60, () => runner.check(id)],
        [30, () => this.#land(runner)],
        [10, () => this.#review(id, !dice.oneIn(3))],
        [2, () => agent?.die(9)],
        [1, () => this.#routers.splice(which, 1, new View(this.store))],
        [runner.landing ? 8 : 1, () => this.#crash(which)],
        [1, () => this.#commitByHand()],
        [2, () => agent && this.#send(id)],
        [1, () => dice.oneIn(4) && this.#abort(dice.oneIn(6) ? PLAN : id)],
        [1, () => this.#tasks.length < 5 && this.#runFile(1)],
      ]);
    }
  }

  /** Nothing crashes, everybody gets a turn and does good work, until nothing is left to happen. */
  calm() {
    let stepMs = 1;
    for (let rounds = 0; rounds < CALM_ROUNDS_MAX; rounds++) {
      const runner = this.#runners[rounds % 2];
      const moves = [...this.agents.values()].flatMap((agent) => [
        this.#route(this.#caughtUp(), agent.id),
        runner.check(agent.id),
        ...this.#runners.map((each) => each.view.catchUp() && this.#drive(each, agent.id)),
        agent.move(() => this.#goodWork(agent)),
        this.#review(agent.id, true),
      ]);
      moves.push(
        this.#route(this.#caughtUp(), PLAN),
        ...this.#runners.map((one) => this.#land(one)),
      );
      stepMs = moves.includes(true) ? 1 : Math.max(stepMs * 8, 1_000);
      if (stepMs > QUIET_MS) return;
      this.now += stepMs;
    }
    throw new Error("the plan never came to rest");
  }

  /** The worst moment for the target to change is before the next runner has looked at it. */
  #crash(which) {
    if (this.#runners[which].landing) this.#commitByHand();
    this.#runners[which] = new PlanRunner(this);
  }

  #commitByHand() {
    const { git } = this;
    const files = { ...git.filesOf(git.tip), left: this.newId("n"), right: this.newId("n") };
    git.move(git.tip, git.commit({ files }));
  }

  /** A session's claim keeps the runners from acting on it at once. */
  #drive(runner, id) {
    const isFree = this.#runners.every((other) => other === runner || !other.isBusyWith(id));
    return isFree && id !== PLAN && runner.move(id);
  }

  #land(runner) {
    return this.#runners.every((other) => other === runner || !other.landing) && runner.land();
  }

  /** One write of a wake-router's, so that it can crash with a plan's tasks half stored. */
  #route(view, id) {
    const session = view.get(id);
    if (session === undefined) return false;
    const entry =
      planEntries(session, this.now)[0] ??
      nextRuling(session, this.now) ??
      reviewerEntries(session, this.now)[0];
    const [wake] = entry ? [] : wakesDue(session, this.now);
    if (entry && view.append(entry) && entry.spec) {
      this.agents.set(entry.session, new Agent(this, entry.session));
    }
    if (wake) view.mint(wake);
    return Boolean(entry ?? wake);
  }

  #caughtUp() {
    return this.#dice.pick(this.#routers).catchUp();
  }

  /** Runs the plan's file, with this many new tasks in it. */
  #runFile(count) {
    const dice = this.#dice;
    const tasks = Array.from({ length: count }, (_, kind) => {
      const id = this.newId("s");
      const after = this.#tasks.filter(() => dice.oneIn(4));
      this.#tasks.push(id);
      return { id, name: id, prompt: "task", after, kind };
    });
    const exits = { ...DEFAULT_EXITS, checkRetries: 1 };
    const common = {
      name: PLAN,
      args: [],
      cwd: `/${PLAN}`,
      parent: null,
      subscribe: "results",
      exits,
    };
    const worktree = {
      path: `/${PLAN}`,
      branch: "bestir/b",
      repository: "/r",
      base: "c0",
      baseRef: null,
    };
    const kinds = tasks.map(() => ({
      spec: { ...common, agent: "claude", worktree, retries: dice.below(2) },
      checks: ["cmd:check", ...dice.pick([[], [], ["review:codex"], [`review:${PERSON}`]])],
      reviewers: [{ name: "codex", agent: "codex" }],
      land: { remote: null, branch: "main" },
    }));
    const view = this.#caughtUp();
    const position = view.get(PLAN)?.items.length ?? 0;
    view.append({
      ...{ v: 1, host: "here", session: PLAN, item: `p${position}`, at: this.now },
      ...{ type: "dispatch", prompt: "file", from: null },
      plan: { parallel: this.parallel, shared: "", kinds, tasks },
      spec: position === 0 ? { ...common, agent: "plan" } : undefined,
    });
  }

  #anyWork(agent) {
    const session = this.#caughtUp().get(agent.id);
    if (session.spec.reviews) return this.#judge(agent, session, !this.#dice.oneIn(3));
    const file = this.#dice.pick(["left", "right"]);
    return this.#dice.choose([
      [14, () => this.#submit(agent, session, { [file]: this.#dice.below(2) })],
      [2, () => this.#report(agent, "failed")],
      [1, () => this.#report(agent, "blocked")],
      [1, () => "That is all for now."],
      // It says `done`, and goes on to say something else in the same turn.
      [2, () => this.#submit(agent, session, {}) && null],
    ]);
  }

  #goodWork(agent) {
    const session = this.#caughtUp().get(agent.id);
    if (session.spec.reviews) return this.#judge(agent, session, true);
    const { files } = this.#worktreeOf(agent, session);
    return this.#submit(agent, session, passes(files) ? {} : { left: this.newId("n") });
  }

  /** Each try begins at the target as it is then. */
  #worktreeOf(agent, session) {
    const { position } = session.itemsById.get(agent.item);
    const number =
      session.items.findLast((item) => item.position <= position && item.dispatch.afresh)?.id ?? "";
    if (agent.try !== number) this.git.freshWorktree(agent.id);
    agent.try = number;
    return this.git.worktrees.get(agent.id);
  }

  /** A task signs a file of its own, so that git shows what it has landed. */
  #submit(agent, session, edits) {
    const worktree = this.#worktreeOf(agent, session);
    Object.assign(worktree.files, edits, { [agent.id]: this.newId("n") });
    return this.#report(agent, "done");
  }

  #judge(agent, { spec }, approves) {
    if (approves) this.#approve(spec.worktree.base);
    return this.#report(agent, approves ? "done" : "failed");
  }

  #review(id, approves) {
    const view = this.#caughtUp();
    const session = view.get(id);
    const due = reviewDue(session);
    if (due?.reviewer !== PERSON) return false;
    if (approves) this.#approve(due.submission.commit);
    const answer = { text: approves ? "approve" : "no", request: this.newId("q") };
    return view.append(
      reviewEntry({ session, item: due.item, report: due.report.id }, answer, this.now),
    );
  }

  #approve(commit) {
    this.approved.add(JSON.stringify(this.git.changesOf(this.git.commits.get(commit))));
  }

  /** Gives the turn's final message. */
  #report({ id, item }, kind) {
    const view = this.#caughtUp();
    const session = view.get(id);
    const said = { type: "report", id: this.newId("r"), kind, text: "words", by: "agent" };
    const report = { ...headerFor(session, this.now), item, ...said };
    if (refusalOf(session, report) === null) view.append(report);
    return "Reported.";
  }

  /** The person mostly sends to what has stopped. */
  #send(id) {
    const view = this.#caughtUp();
    const session = view.get(id);
    const hasStopped = hasEnded(session) || standingBlock(session) !== null;
    if (session.spec.reviews || !(hasStopped || this.#dice.oneIn(3))) return;
    const header = { ...headerFor(session, this.now), item: this.newId("i") };
    view.append({ ...header, type: "dispatch", prompt: "more", from: null });
  }

  #abort(id) {
    const view = this.#caughtUp();
    if (view.get(id).spec.reviews) return;
    const abort = { type: "abort", id: this.newId("a"), from: null, force: false };
    for (const session of treeOf(view.get(id))) {
      view.append({ ...headerFor(session, this.now, latestItem(session)), ...abort });
    }
  }
}
