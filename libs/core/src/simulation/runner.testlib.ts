import assert from "node:assert";
import { resultsFor } from "../checks/results.ts";
import { checksDue, nextRound } from "../checks/rounds.ts";
import { isOverParallel, liveUnder } from "../plans/parallel.ts";
import { parallelOf, planOver } from "../plans/plan.ts";
import { currentLaunch, openAttempt } from "../sessions/session.ts";
import { nextStep } from "../steps/next-step.ts";
import { POLICY } from "../steps/step.testlib.ts";
import { attemptEntry, turnText } from "../wakes/turn.ts";
import { View } from "./store.testlib.ts";

const TIMING = { ...POLICY, parkAfterMs: 20_000, halt: "off" };
const NO_RECORD = { found: null, midTurn: false, turnEnd: null, toolCalls: null };

/** Carries out what `nextStep` says. A crash is a new one of these. */
export class Runner {
  #world;
  /** By session: the rest of a step that is under way, which a crash loses. */
  #underWay = new Map();

  constructor(world) {
    this.#world = world;
    this.view = new View(world.store);
  }

  /** Makes one move for a session. False if there was none to make. */
  move(id) {
    const session = this.view.get(id);
    if (session === undefined) return false;
    const rest = this.#underWay.get(id);
    if (rest !== undefined) {
      this.#underWay.delete(id);
      rest();
      return true;
    }
    const agent = this.#world.agents.get(id);
    const { revision } = session;
    const step = nextStep(session, this.#look(session, agent), TIMING);
    if (step.do === "rest" || step.do === "watch") return false;
    const isLaunch = step.do === "launch" || step.do === "revive";
    const plan = planOver(session);
    if (isLaunch && plan !== null && liveUnder(plan).length >= parallelOf(plan)) return false;
    this.#underWay.set(id, () => {
      this.drain();
      // Whoever wins a claim reads what its last holder wrote.
      if (isLaunch || plan !== null) this.view.catchUp();
      if (session.revision === revision) this.#take(step, session, agent);
    });
    return true;
  }

  isBusyWith(id) {
    return this.#underWay.has(id);
  }

  drain() {
    const reports = this.#world.spool.splice(0);
    for (const report of reports) this.view.catchUp().append(report);
    return reports.length > 0;
  }

  check(id, result) {
    const session = this.view.catchUp().get(id);
    const claim = checksDue(session);
    if (claim === null) return false;
    const results = resultsFor(claim.item, claim.report.id).map((one) => ({ ...one, result }));
    const round = nextRound(session, claim, results, this.#world.now);
    if (round !== null) this.view.append(round);
    return true;
  }

  #look(session, agent) {
    const { now } = this.#world;
    const { process } = agent;
    const terminal = process?.terminal.id === session.launch?.terminal ? process?.terminal : null;
    const blank = { now, sleeps: [], terminal: terminal ?? null, dialog: null, lastWords: "" };
    if (!terminal || currentLaunch(session) === null) {
      return { ...blank, agent: null, letter: null, record: NO_RECORD };
    }
    const open = terminal.exit === null ? openAttempt(session)?.entry : null;
    const letter = open?.via === "warm" ? (process.letters.get(open.attempt) ?? "unsent") : null;
    const seen = JSON.stringify([process.state, letter, session.revision]);
    if (process.unchanged?.seen !== seen) process.unchanged = { seen, since: now };
    return {
      ...blank,
      agent: process.state,
      letter,
      unchangedMs: now - process.unchanged.since,
      silentMs: now - process.activeAt,
      record: agent.reading(session.attempts.at(-1).entry.messages),
    };
  }

  #take(step, session, agent) {
    const { view } = this;
    const { now } = this.#world;
    const { messages } = step;
    const attempt = (via, terminal) => ({
      ...attemptEntry(session, now, { via, terminal, messages, fence: { epoch: 1 } }),
      conversation: "c",
    });
    const give = (ids) => {
      agent.item = session.items.find(({ id }) => ids.includes(id))?.id ?? agent.item;
      return turnText(session, ids);
    };
    switch (step.do) {
      case "record":
      case "sweep":
        return assert(view.append(step.entry), `its subject is taken: ${JSON.stringify(step)}`);
      case "abandon":
        return view.append(step.exit);
      case "send":
        return view.append(attempt("warm", step.terminal));
      case "post":
        return agent.post(step.attempt.entry.attempt, give(step.attempt.entry.messages));
      case "end":
        return agent.die(15);
      case "release":
        return agent.release();
      default: {
        const terminal = this.#world.newId("t");
        view.append(attempt("cold", terminal));
        if (isOverParallel(session)) return;
        return this.#underWay.set(session.id, () => agent.launch(terminal, give(messages)));
      }
    }
  }
}
