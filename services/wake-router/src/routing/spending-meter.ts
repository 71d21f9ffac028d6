import type { Bus } from "@bestir/bus";
import {
  addSums,
  type BudgetStanding,
  budgetStanding,
  countedTokens,
  currentLaunch,
  hasBudget,
  isCommand,
  lineageOf,
  NO_COST,
  NO_TOKENS,
  type Session,
  type Spending,
  sumOfCosts,
  treeOf,
  UNREAD_COST,
} from "@bestir/core";
import type { Cost } from "@bestir/protocol";
import pLimit from "p-limit";
import { usageOf } from "../hosts.ts";

/** A record is read whole, so a budget reads a long one at most this share of the time. */
const READING_SHARE_MAX = 0.05;
/** Records are read by the runners, which must go on delivering wakes meanwhile. */
const READS_AT_ONCE_MAX = 4;

interface Reading extends Spending {
  /** The session's revision, if only a new entry can change what it has spent. */
  readonly finalAt: number | null;
  readonly freshUntil: number;
}

/** What sessions have spent in tokens and dollars, from their agents' own records. */
export class SpendingMeter {
  readonly #readings = new WeakMap<Session, Reading>();
  readonly #reading = new WeakMap<Session, Promise<Reading>>();
  readonly #bus: Bus;
  readonly pollMs: number;

  constructor(bus: Bus, pollMs: number) {
    this.#bus = bus;
    this.pollMs = pollMs;
  }

  async standingOf(top: Session): Promise<BudgetStanding> {
    if (!hasBudget(top)) return { is: "within" };
    const readings = await pLimit(READS_AT_ONCE_MAX).map(treeOf(top).filter(hasRecord), (session) =>
      this.#recent(session),
    );
    return budgetStanding(top, {
      tokens: readings.map(({ tokens }) => tokens).reduce(addSums, { is: "none" }),
      cost: sumOfCosts(readings.map(({ cost }) => cost)),
    });
  }

  /** The cost of each as it is now, at the prices that are set now. A silent host is asked once. */
  async costsOf(sessions: readonly Session[]): Promise<Cost[]> {
    const hosts = sessions.filter(hasRecord).map(({ host }) => host);
    const answering = await this.#bus.answering("runner", hosts);
    return pLimit(READS_AT_ONCE_MAX).map(sessions, async (session) => {
      if (!hasRecord(session)) return NO_COST;
      return answering.has(session.host) ? (await this.#fresh(session)).cost : UNREAD_COST;
    });
  }

  #recent(session: Session): Reading | Promise<Reading> {
    const last = this.#readings.get(session);
    const holds =
      last && (last.finalAt === session.revision || performance.now() < last.freshUntil);
    return holds ? last : this.#fresh(session);
  }

  async #fresh(session: Session): Promise<Reading> {
    const reading =
      this.#reading.get(session) ??
      this.#read(session).finally(() => this.#reading.delete(session));
    this.#reading.set(session, reading);
    this.#readings.set(session, await reading);
    return reading;
  }

  async #read(session: Session): Promise<Reading> {
    const revision = currentLaunch(session) === null ? session.revision : null;
    const began = performance.now();
    const { tokens, cost = UNREAD_COST } = await usageOf(this.#bus, session.host, {
      session: session.id,
      from: 0,
    });
    const ended = performance.now();
    if (tokens.is !== "unknown") {
      const freshUntil = ended + Math.max(this.pollMs, (ended - began) / READING_SHARE_MAX);
      // A person may yet add the price that is missing.
      const awaitsPrice =
        cost.costUsd === null && lineageOf(session).some(({ spec }) => spec.maxCostUsd);
      return { tokens, cost, finalAt: awaitsPrice ? null : revision, freshUntil };
    }
    // Usage only grows, so the last reading is a lower bound.
    const last = this.#readings.get(session);
    const atLeast = (last && countedTokens(last.tokens)) ?? NO_TOKENS;
    return {
      tokens: { is: "unknown", unknownSessions: 1, atLeast },
      cost: { ...(last?.cost ?? NO_COST), costUsd: null, unreadSessions: 1 },
      finalAt: null,
      freshUntil: ended + this.pollMs,
    };
  }
}

/** A plan and a pull session are never launched, and a shell command has no model. */
function hasRecord(session: Session): boolean {
  return session.launch !== null && !isCommand(session);
}
