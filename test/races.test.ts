// The runner's own Driver, Claims and launch, eight times over, against pty-host's own fence. Only
// the stores and the processes are simulated, so that a seed decides every interleaving.
import { setImmediate as settle } from "node:timers/promises";
import { Ledger, nextRuling } from "@bestir/core";
import { DEFAULT_EXITS, entrySubject } from "@bestir/protocol";
import { expect, onTestFinished, test, vi } from "vitest";
import { Terminals } from "../services/pty-host/src/terminals.ts";
import { Claims } from "../services/runner/src/claims.ts";
import { Driver } from "../services/runner/src/sessions/driver.ts";
import { PlanPlaces } from "../services/runner/src/sessions/plan-places.ts";

const SEEDS = 1_000;
const RUNNERS = 8;
const BUDGET = 2;
const LEASE_MS = 1_000;
const STORMY_STEPS = 400;
const STEPS_MAX = 20_000;
/** What a runner may be told when it has lost a race, after which it looks again. */
const SETBACKS = /^timeout$|is stale|^There is no terminal/;

const { current, nothing } = vi.hoisted(() => ({ current: {}, nothing: async () => {} }));
vi.mock("node:fs/promises", async (real) => ({ ...(await real()), rm: nothing }));
vi.mock("@bestir/bus", () => ({
  Bucket: new Proxy(class {}, { construct: (_, [bus]) => bus.claims }),
  leaseOn: (_, leaseMs) => leaseMs,
}));
vi.mock("@bestir/machine", async (real) => ({
  ...(await real()),
  newId: () => `t${++current.world.ids}`,
  identify: nothing,
  endProcessTree: nothing,
  SessionFiles: class {
    saveLastScreen = nothing;
    environment = nothing;
  },
}));
vi.mock("@bestir/git", () => ({ withPortsOf: async (_home, _session, env) => env }));
vi.mock("@bestir/agents", () => ({
  adapterFor: () => ({ conversations: null, prepare: async ({ text }) => ({ text }) }),
}));
vi.mock("../services/runner/src/sessions/reports.ts");
vi.mock("../services/runner/src/environment.ts", () => ({ launchSettings: async () => ({}) }));
vi.mock("../services/pty-host/src/record.ts", () => ({ writeRecord: nothing }));
vi.mock("../services/pty-host/src/mailbox.ts", () => ({ Mailbox: { open: nothing } }));
vi.mock("../services/pty-host/src/live-terminal.ts", () => ({
  LiveTerminal: class {
    pid = 7;
    screen = { text: async () => "" };
    dispose = nothing;
    constructor(id, _, { text }) {
      this.exited = new Promise((end) => current.world.spawn({ id, text, end }));
    }
  },
}));

const quiet = { debug() {}, info() {}, warn() {}, error() {} };
const home = { terminal: (id) => id };

/** What is true, whatever any runner believes. */
class World {
  now = 1_000_000;
  ids = 0;
  log = [];
  subjects = new Set();
  ledger = new Ledger();
  claim = { value: null, revision: 0 };
  terminals = new Terminals(home, quiet);
  processes = [];
  faults = [];
  /** Calls that have been made and have had no effect yet, or whose reply is on its way. */
  pending = [];
  stormy = true;

  constructor(seed) {
    this.state = seed;
    const exits = { ...DEFAULT_EXITS, revivals: BUDGET };
    const spec = { name: "s", agent: "any", args: [], cwd: "/", parent: null, exits };
    const header = { v: 1, host: "h", session: "s", item: "i", at: this.now };
    this.append({ ...header, type: "dispatch", prompt: "THE-TASK", from: null, spec });
    this.runners = Array.from({ length: RUNNERS }, () => new Runner(this));
  }

  random(below) {
    this.state = (Math.imul(this.state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * below);
  }

  append(entry) {
    if (this.subjects.has(entrySubject(entry))) return false;
    this.subjects.add(entrySubject(entry));
    this.ledger.applyEntry(entry, this.log.push(entry));
    const ruling = nextRuling(this.ledger.sessions.get("s"), this.now);
    if (ruling !== null) this.append(ruling);
    return true;
  }

  spawn(process) {
    if (this.processes.some(({ dead }) => !dead)) this.faults.push("two processes at once");
    if (this.ledger.sessions.get("s").launch.terminal !== process.id) {
      this.faults.push("a launch that is not the log's latest");
    }
    this.processes.push(process);
  }

  async step() {
    const index = this.random(RUNNERS);
    const runner = this.runners[index];
    const dice = this.random(100);
    if (dice < 4) {
      const agent = this.processes.at(-1);
      agent?.end({ code: null, signal: 9 });
      if (agent) agent.dead = true;
    } else if (dice < 8) this.now += this.random(LEASE_MS / 2);
    else if (this.stormy && dice < 10) this.runners[index] = new Runner(this);
    else if (this.stormy && dice < 13)
      runner.pausedUntil = this.now + LEASE_MS + this.random(LEASE_MS);
    else if (dice < 25) runner.stir();
    else {
      // Most steps go to one runner at a time, or none would get far enough to be caught out.
      const ready = this.pending.filter((call) => call.runner.pausedUntil <= this.now);
      const call = dice < 70 ? ready.at(-1) : ready[this.random(ready.length)];
      if (call !== undefined) this.pending.splice(this.pending.indexOf(call), 1)[0].go();
    }
    await settle();
  }
}

class Runner {
  pausedUntil = 0;
  #applied = 0;
  #busy = false;

  constructor(world) {
    this.world = world;
    this.id = `r${++world.ids}`;
    this.ledger = new Ledger();
    this.pty = { id: this.id, isOpen: true, terminals: new Map(), call: this.#askPty.bind(this) };
    const replica = {
      ledger: this.ledger,
      catchUp: () => this.#call(() => world.log.length).then((end) => this.#readLog(end)),
      append: (entry) => this.#write(() => world.append(entry)).finally(() => this.#readLog()),
    };
    const claims = {
      get: () => this.#call(() => world.claim),
      replace: (_, value, revision) =>
        this.#write(() => {
          if (revision !== world.claim.revision) return null;
          world.claim = { value, revision: revision + 1 };
          return revision + 1;
        }),
    };
    const context = { home, log: quiet };
    this.driver = new Driver({
      ...{ context, replica, pty: this.pty },
      claims: new Claims({ claims }, this.pty, LEASE_MS),
      settings: { revivalBackoffMs: 100, stallAfterMs: Infinity },
      worktrees: { prepare: () => ({}) },
      places: new PlanPlaces(nothing),
      observer: { observe: (session) => this.#look(session), noteUnsent: nothing },
      control: { values: new Map(), catchUp: nothing },
      spool: { drain: nothing },
      slots: { isInLine: () => false },
    });
  }

  /** As its reconciler would: on news, which reaches it late, or on a timer. */
  stir() {
    if (this.pausedUntil > this.world.now) return;
    this.#readLog(this.#applied + this.world.random(8));
    this.#readTerminals();
    if (this.#busy) return;
    this.#busy = true;
    this.driver
      .drive("s")
      .catch(({ message }) => SETBACKS.test(message) || this.world.faults.push(message))
      .finally(() => {
        this.#busy = false;
      });
  }

  #readLog(end = Infinity) {
    for (const entry of this.world.log.slice(this.#applied, end)) {
      this.ledger.applyEntry(entry, ++this.#applied);
    }
  }

  #readTerminals() {
    this.pty.terminals = new Map(this.world.terminals.list().map((info) => [info.id, info]));
  }

  /** Takes two turns of the world. A runner that was killed gets no reply, but its call still lands. */
  #call(effect) {
    const { world } = this;
    const later = (go) => world.pending.push({ runner: this, go });
    return new Promise((resolve) =>
      later(() => {
        const reply = (async () => effect())();
        const deliver = () => later(() => world.runners.includes(this) && resolve(reply));
        reply.then(deliver, deliver);
      }),
    );
  }

  /** Now and then it times out, having happened or not. */
  #write(effect) {
    const fate = this.world.stormy ? this.world.random(20) : -1;
    return this.#call(() => {
      const result = fate === 0 ? null : effect();
      if (fate === 0 || fate === 1) throw new Error("timeout");
      return result;
    });
  }

  #askPty(operation, request) {
    const { terminals, runners } = this.world;
    const { fence, terminal } = request;
    const fenced = (work) => terminals.fences.pass(fence, work);
    const operations = {
      connected: () => ({ connected: runners.some(({ id }) => id === request.client) }),
      fence: () => fenced(nothing),
      launch: () => fenced(() => terminals.launch(request)),
      end: () => fenced(nothing),
      release: () => fenced(() => terminals.release(terminal, fence)),
      screen: () => ({ text: "" }),
    };
    return this.#call(operations[operation]).finally(() => this.#readTerminals());
  }

  /** Every agent has its turn in its record as soon as it runs, and dies in the middle of it. */
  async #look(session) {
    const terminal = this.pty.terminals.get(session.launch?.terminal) ?? null;
    await this.#call(nothing);
    const found = terminal && { conversation: "c", answered: true };
    return {
      ...{ terminal, now: this.world.now, sleeps: [], unchangedMs: 0, silentMs: 0, lastWords: "" },
      agent: { state: "thinking", since: 0, conversation: "c" },
      record: { found, midTurn: true, turnEnd: null },
    };
  }
}

test("1,000 races of 8 runners, with kills, pauses and lost writes, run one process and keep to the budget", async () => {
  const realNow = Date.now;
  onTestFinished(() => {
    Date.now = realNow;
  });
  Date.now = () => current.world.now;
  let takeovers = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const world = new World(seed);
    current.world = world;
    const { first, attempts } = world.ledger.sessions.get("s");
    for (let step = 0; step < STEPS_MAX && first.outcome === null; step++) {
      world.stormy = step < STORMY_STEPS;
      await world.step();
    }
    const turns = world.processes.map(({ text }) => /THE-TASK|notice resume/.exec(text)?.[0]);
    expect({
      seed,
      faults: [...new Set(world.faults)],
      turns,
      limit: first.outcome?.limit,
    }).toEqual({
      seed,
      faults: [],
      turns: ["THE-TASK", ...Array(BUDGET).fill("notice resume")],
      limit: "revivals",
    });
    takeovers += attempts.filter(({ result }) => result?.type === "miss").length;
  }
  // Each of these is a runner that was stopped between its attempt and its launch.
  expect(takeovers).toBeGreaterThan(100);
}, 400_000);
