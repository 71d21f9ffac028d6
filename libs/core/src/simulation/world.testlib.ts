import { DEFAULT_EXITS } from "@bestir/protocol";
import { headerFor } from "../ledger/state.ts";
import { nextRuling, refusalOf } from "../sessions/outcomes.ts";
import { hasEnded, isAborted, latestItem, treeOf } from "../sessions/session.ts";
import { armedWaits, liveChildren } from "../sessions/waiting.ts";
import { settlementOf, waitEntry } from "../waits/waits.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { Agent } from "./agent.testlib.ts";
import { Runner } from "./runner.testlib.ts";
import { Store, View } from "./store.testlib.ts";

const SESSIONS_MAX = 7;
const STORM_MOVES = 900;
const CALM_ROUNDS_MAX = 2_000;
/** Longer than a chain of blocked and idle sessions takes to reach its limits, one after another. */
const QUIET_MS = 40 * 24 * 3_600_000;

/** A fleet in which every service is the rules of this library, and every choice comes from a seed. */
export class World {
  now = 1_000_000;
  store = new Store();
  /** Reports that wait on the host. */
  spool = [];
  agents = new Map();
  #routers = [new View(this.store), new View(this.store)];
  #runner = new Runner(this);
  #state;
  #count = 0;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1);
    this.#dispatch(null);
  }

  get views() {
    return [...this.#routers, this.#runner.view];
  }

  newId(prefix) {
    return `${prefix}${++this.#count}`;
  }

  /** Anybody moves, in any order, on a view that may be stale. Anything may crash. */
  storm() {
    for (let moves = 0; moves < STORM_MOVES; moves++) {
      this.now += this.#oneIn(200) ? this.#below(30_000) : this.#below(20);
      const agent = this.#pick([...this.agents.values()]);
      const { id } = agent;
      const router = this.#below(this.#routers.length);
      const view = this.#pick(this.views);
      view.read(this.#below(4), this.#below(2));
      this.#choose([
        [90, () => this.#runner.move(id)],
        [70, () => agent.move(() => this.#anyWork(agent))],
        [40, () => this.#route(this.#routers[router], id)],
        [8, () => this.#runner.check(id, this.#pick(["pass", "fail", "unknown"]))],
        [4, () => this.#runner.drain()],
        [2, () => agent.die(9)],
        [1, () => this.#routers.splice(router, 1, new View(this.store))],
        [1, () => this.#restartRunner()],
        [1, () => this.#send(id, null)],
        [1, () => this.#oneIn(4) && this.#abort(id, null)],
      ]);
    }
  }

  /** Nothing crashes and everybody gets a turn, until nothing is left to happen however long it waits. */
  calm() {
    let stepMs = 1;
    for (let rounds = 0; rounds < CALM_ROUNDS_MAX; rounds++) {
      const moves = [...this.agents.values()].flatMap((agent) => [
        this.#route(this.#desk(), agent.id),
        this.#runner.drain(),
        this.#runner.check(agent.id, "pass"),
        this.#runner.move(agent.id),
        agent.move(() => this.#report(agent, "done") ?? ""),
      ]);
      stepMs = moves.includes(true) ? 1 : Math.max(stepMs * 8, 1_000);
      if (stepMs > QUIET_MS) return;
      this.now += stepMs;
    }
    throw new Error("the fleet never came to rest");
  }

  #restartRunner() {
    this.#runner = new Runner(this);
  }

  /** One write of a wake-router's. False if none is due. */
  #route(view, id) {
    const session = view.get(id);
    if (session === undefined) return false;
    const [settlement] = armedWaits(session).flatMap(
      (wait) => settlementOf(session, wait, null, this.now) ?? [],
    );
    const entry = nextRuling(session, this.now) ?? settlement;
    const [wake] = wakesDue(session, this.now);
    if (entry) view.append(entry);
    else if (wake) view.mint(wake);
    return Boolean(entry ?? wake);
  }

  #anyWork(agent) {
    const { id } = agent;
    const child = this.#pick(this.#desk().get(id).children)?.id;
    const go = (act) => () => void act();
    const ending = this.#choose([
      [10, go(() => this.#dispatch(id))],
      [2, go(() => child && this.#send(child, id))],
      [1, go(() => child && this.#abort(child, id))],
      [4, go(() => this.#await(id))],
      [4, go(() => this.#report(agent, this.#pick(["blocked", "pending"])))],
      [1, go(() => this.#report(agent, this.#pick(["failed", "skipped"])))],
      [8, go(() => this.#report(agent, "done", this.#oneIn(3)))],
      [3, () => this.#pick(["DONE: all", "BLOCKED: help", "PENDING: soon"])],
      [16, () => "That is all for now."],
    ]);
    return ending ?? null;
  }

  #desk() {
    return this.#pick(this.#routers).catchUp();
  }

  #dispatch(parent) {
    const desk = this.#desk();
    const above = desk.get(parent);
    if (this.agents.size >= SESSIONS_MAX || (above && isAborted(above, latestItem(above)))) return;
    const id = this.newId("s");
    const subscribe = this.#pick(["results", "everything"]);
    const exits = { ...DEFAULT_EXITS, checkRetries: 1 };
    const spec = { name: id, agent: "claude", args: [], cwd: "/", parent, subscribe, exits };
    const checks = this.#oneIn(3) ? ["git:clean"] : undefined;
    const header = { v: 1, host: "here", session: id, item: this.newId("i"), at: this.now };
    desk.append({ ...header, type: "dispatch", prompt: "task", from: parent, spec, checks });
    this.agents.set(id, new Agent(this, id));
  }

  #send(id, from) {
    const desk = this.#desk();
    const header = { ...headerFor(desk.get(id), this.now), item: this.newId("i") };
    const force = this.#oneIn(4) || undefined;
    desk.append({ ...header, type: "dispatch", prompt: "more", from, force });
  }

  #abort(id, from) {
    const desk = this.#desk();
    const abort = { type: "abort", id: this.newId("a"), from, force: false };
    for (const session of this.#oneIn(2) ? treeOf(desk.get(id)) : [desk.get(id)]) {
      desk.append({ ...headerFor(session, this.now, latestItem(session)), ...abort });
    }
  }

  #await(id) {
    const desk = this.#desk();
    const session = desk.get(id);
    const other = this.#pick([...desk.ledger.sessions.values()]);
    const on = this.#pick([
      { kind: "time", at: this.now + this.#below(2_000) },
      liveChildren(session).length > 0 && { kind: "children" },
      other !== session && other.spec.parent !== id && { kind: "session", id: other.id },
    ]);
    if (!on || hasEnded(session)) return;
    const wait = { id: this.newId("w"), on, deadline: this.now + 600_000 };
    desk.append(waitEntry(session, this.now, wait));
  }

  #report({ id, item }, kind, isCutOff = false) {
    const desk = this.#desk();
    const session = desk.get(id);
    const said = { type: "report", id: this.newId("r"), kind, text: "words", by: "agent" };
    const report = { ...headerFor(session, this.now), item, ...said };
    if (isCutOff || this.spool.some((other) => other.session === id)) this.spool.push(report);
    else if (refusalOf(session, report) === null) desk.append(report);
  }

  /** Mulberry32. */
  #below(bound) {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return Math.floor((((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32) * bound);
  }

  #oneIn(odds) {
    return this.#below(odds) === 0;
  }

  #pick(from) {
    return from[this.#below(from.length)];
  }

  #choose(options) {
    let left = this.#below(options.reduce((sum, [weight]) => sum + weight, 0));
    for (const [weight, act] of options) {
      if (left < weight) return act();
      left -= weight;
    }
  }
}
