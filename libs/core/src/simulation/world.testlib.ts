import assert from "node:assert";
import { DEFAULT_EXITS } from "@bestir/protocol";
import { headerFor } from "../ledger/state.ts";
import { nextRuling, refusalOf } from "../sessions/outcomes.ts";
import { answerEntry, openQuestions } from "../sessions/questions.ts";
import { hasEnded, isAborted, latestItem, treeOf } from "../sessions/session.ts";
import { armedWaits, liveChildren } from "../sessions/waiting.ts";
import { inboxOf } from "../views/inbox.ts";
import { settlementOf, waitEntry } from "../waits/waits.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { Agent } from "./agent.testlib.ts";
import { Dice } from "./dice.testlib.ts";
import { factFor, followsTheLog, isNotStale } from "./oracles.testlib.ts";
import { Runner } from "./runner.testlib.ts";
import { Store, View } from "./store.testlib.ts";

export const HOSTS = ["a", "b", "c"];
const SESSIONS_MAX = 7;
const STORM_MOVES = 900;
const CALM_ROUNDS_MAX = 2_000;
/** Longer than a chain of blocked and idle sessions takes to reach its limits, one after another. */
const QUIET_MS = 40 * 24 * 3_600_000;

const MERGED = {
  state: "merged",
  number: 1,
  url: "url",
  headSha: "a",
  checks: "pass",
  checkRuns: [],
};
const CHECKOUT = { branch: "b", pr: { kind: "ok", value: MERGED } };
const SEEN_WHEN_MET = { file: { exists: true }, ci: CHECKOUT, pr: CHECKOUT };

/** A fleet in which every service is the rules of this library, and every choice comes from a seed. */
export class World {
  now = 1_000_000;
  store = new Store();
  /** Reports that wait on the host. */
  spool = [];
  agents = new Map();
  /** By wait: what its host would say of its file or pull request. */
  #outside = new Map();
  #routers = [new View(this.store), new View(this.store)];
  #runner = new Runner(this);
  #dice;
  #count = 0;

  constructor(seed, { trees = 1 } = {}) {
    this.#dice = new Dice(seed);
    for (let tree = 0; tree < trees; tree++) this.#dispatch(null);
  }

  get views() {
    return [...this.#routers, this.#runner.view];
  }

  newId(prefix) {
    return `${prefix}${++this.#count}`;
  }

  /** Anybody moves, in any order, on a view that may be stale. Anything may crash. */
  storm({ length = STORM_MOVES, archives = false } = {}) {
    for (let moves = 0; moves < length; moves++) {
      this.now += this.#dice.oneIn(200) ? this.#dice.below(30_000) : this.#dice.below(20);
      const agent = this.#dice.pick([...this.agents.values()]);
      const { id } = agent;
      const router = this.#dice.below(this.#routers.length);
      const routing = this.#routers[router];
      const view = this.#dice.pick(this.views);
      view.read(this.#dice.below(4), this.#dice.below(2));
      this.#dice.choose([
        [90, () => this.#runner.move(id)],
        [70, () => agent.move(() => this.#anyWork(agent))],
        [40, () => this.#route(routing, id) && this.#reopenIfAwaited(routing, id)],
        [8, () => this.#runner.check(id, this.#dice.pick(["pass", "fail", "unknown"]))],
        [4, () => this.#runner.drain()],
        [2, () => agent.die(9)],
        [1, () => this.#routers.splice(router, 1, new View(this.store))],
        [1, () => this.#restartRunner()],
        [2, () => this.#send(id, null)],
        [2, () => this.#oblige(id)],
        [1, () => this.#dice.oneIn(4) && this.#abort(id, null)],
        [archives ? 8 : 0, () => routing.archiveClosed()],
        [archives ? 12 : 0, () => this.store.purge(this.#dice.below(200))],
        [archives ? 20 : 0, () => view.forgetWhatWasOnlyRead()],
      ]);
    }
  }

  /** Nothing crashes and everybody gets a turn, until nothing is left to happen however long it waits. */
  calm() {
    let stepMs = 1;
    for (let rounds = 0; rounds < CALM_ROUNDS_MAX; rounds++) {
      const moves = [...this.agents.values()].flatMap((agent) => [
        this.#route(this.#caughtUp(), agent.id),
        this.#runner.drain(),
        this.#runner.check(agent.id, "pass"),
        this.#runner.move(agent.id),
        agent.move(() => this.#report(agent, "done") ?? ""),
      ]);
      if (!moves.includes(true) && stepMs === 1) this.#noWaitIsLate();
      stepMs = moves.includes(true) ? 1 : Math.max(stepMs * 8, 1_000);
      if (stepMs > QUIET_MS) return;
      this.now += stepMs;
    }
    throw new Error("the fleet never came to rest");
  }

  /** A person clears the inbox, so that trees that failed are closed too. */
  dismissAll() {
    const view = this.#caughtUp();
    for (const session of [...view.ledger.sessions.values()]) {
      for (const { id } of inboxOf(session)) {
        view.append({ ...headerFor(session, this.now), type: "dismiss", id });
      }
    }
  }

  /** A service that stalled long ago goes on, and writes what has since been archived and purged. */
  repeatOldWrites() {
    const { entries, wakes, purged } = this.store;
    const [entry, wake] = [entries, wakes].map((log) =>
      this.#dice.pick(log.filter((one) => purged.has(one))),
    );
    if (entry) assert(!this.#caughtUp().append(entry), `${JSON.stringify(entry)} counts twice`);
    if (wake) this.#caughtUp().mint(wake);
  }

  /** Before the clock moves on, every wait that the log has met is settled. */
  #noWaitIsLate() {
    for (const { entry } of [...this.#caughtUp().ledger.sessions.values()].flatMap(armedWaits)) {
      assert(!factFor(entry, this.store.facts), `${entry.id} is met, and has not been settled`);
    }
  }

  #restartRunner() {
    this.#runner = new Runner(this);
  }

  /** One write of a wake-router's. False if none is due. */
  #route(view, id) {
    const session = view.get(id);
    if (session === undefined) return false;
    const entry = nextRuling(session, this.now) ?? this.#settlement(view, session);
    const [wake] = wakesDue(session, this.now);
    if (wake && !entry) isNotStale(wake, view.entries);
    if (entry) view.append(entry);
    else if (wake) view.mint(wake);
    return Boolean(entry ?? wake);
  }

  /** A wait is looked at only after a change that it was told of, on its timer, or by polling a host. */
  #settlement(view, session) {
    for (const wait of armedWaits(session)) {
      const { id, on, deadline } = wait.entry;
      const seen = this.#outside.get(id) ?? null;
      const isDue = this.now >= Math.min(deadline, on.at ?? Infinity);
      if (!view.touched.has(session.id) && !isDue && seen === null) continue;
      const settlement = settlementOf(session, wait, seen, this.now);
      if (settlement === null) continue;
      followsTheLog(wait.entry, settlement, view.entries);
      return settlement;
    }
    view.touched.delete(session.id);
    return null;
  }

  /** The worst moment for a follow-up is just after an end that a waiter has yet to be told of. */
  #reopenIfAwaited(view, id) {
    const session = view.get(id);
    if (session.waiters.size > 0 && hasEnded(session) && this.#dice.oneIn(2)) this.#send(id, null);
  }

  /** Makes a file, merges a pull request or answers a question that the session waits for. */
  #oblige(id) {
    const view = this.#caughtUp();
    const { entry } = this.#dice.pick(armedWaits(view.get(id))) ?? {};
    const seen = SEEN_WHEN_MET[entry?.on.kind];
    if (seen) this.#outside.set(entry.id, seen);
    const [asked] = openQuestions(view.get(id));
    if (asked) view.append(answerEntry(asked, "yes", this.newId("q"), this.now));
  }

  #anyWork(agent) {
    const { id } = agent;
    const child = this.#dice.pick(this.#caughtUp().get(id).children)?.id;
    const go = (act) => () => void act();
    const ending = this.#dice.choose([
      [10, go(() => this.#dispatch(id))],
      [2, go(() => child && this.#send(child, id))],
      [1, go(() => child && this.#abort(child, id))],
      [7, go(() => this.#await(id))],
      [4, go(() => this.#report(agent, this.#dice.pick(["blocked", "pending"])))],
      [1, go(() => this.#report(agent, this.#dice.pick(["failed", "skipped"])))],
      [8, go(() => this.#report(agent, "done", this.#dice.oneIn(3)))],
      [3, () => this.#dice.pick(["DONE: all", "BLOCKED: help", "PENDING: soon"])],
      [16, () => "That is all for now."],
    ]);
    return ending ?? null;
  }

  #caughtUp() {
    return this.#dice.pick(this.#routers).catchUp();
  }

  #dispatch(parent) {
    const view = this.#caughtUp();
    const above = view.get(parent);
    if (this.agents.size >= SESSIONS_MAX || (above && isAborted(above, latestItem(above)))) return;
    const id = this.newId("s");
    const subscribe = this.#dice.pick(["results", "everything"]);
    const exits = { ...DEFAULT_EXITS, checkRetries: 1 };
    const spec = { name: id, agent: "claude", args: [], cwd: "/", parent, subscribe, exits };
    const checks = this.#dice.oneIn(3) ? ["git:clean"] : undefined;
    const header = {
      v: 1,
      host: HOSTS[this.agents.size % HOSTS.length],
      session: id,
      item: this.newId("i"),
      at: this.now,
    };
    view.append({ ...header, type: "dispatch", prompt: "task", from: parent, spec, checks });
    this.agents.set(id, new Agent(this, id));
  }

  #send(id, from) {
    const view = this.#caughtUp();
    const header = { ...headerFor(view.get(id), this.now), item: this.newId("i") };
    const force = this.#dice.oneIn(4) || undefined;
    view.append({ ...header, type: "dispatch", prompt: "more", from, force });
  }

  #abort(id, from) {
    const view = this.#caughtUp();
    const abort = { type: "abort", id: this.newId("a"), from, force: false };
    for (const session of this.#dice.oneIn(2) ? treeOf(view.get(id)) : [view.get(id)]) {
      view.append({ ...headerFor(session, this.now, latestItem(session)), ...abort });
    }
  }

  #await(id) {
    const view = this.#caughtUp();
    const session = view.get(id);
    const other = this.#dice.pick([...view.ledger.sessions.values()]);
    const on = this.#dice.pick([
      { kind: "time", at: this.now + this.#dice.below(2_000) },
      this.#dice.pick([
        { kind: "file", path: "/flag" },
        { kind: this.#dice.pick(["ci", "pr"]), cwd: "/", branch: "b" },
        { kind: "answer", text: "Go on?", choices: [] },
      ]),
      liveChildren(session).length > 0 && { kind: "children" },
      other !== session && other.spec.parent !== id && { kind: "session", id: other.id },
    ]);
    if (!on || hasEnded(session)) return;
    const wait = { id: this.newId("w"), on, deadline: this.now + 600_000 };
    view.append(waitEntry(session, this.now, wait));
  }

  #report({ id, item }, kind, isCutOff = false) {
    const view = this.#caughtUp();
    const session = view.get(id);
    const said = { type: "report", id: this.newId("r"), kind, text: "words", by: "agent" };
    const report = { ...headerFor(session, this.now), item, ...said };
    if (isCutOff || this.spool.some((other) => other.session === id)) this.spool.push(report);
    else if (refusalOf(session, report) === null) view.append(report);
  }
}
