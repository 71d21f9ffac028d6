import type { Bus } from "@bestir/bus";
import {
  addSums,
  type BudgetStanding,
  budgetStanding,
  currentLaunch,
  isPulled,
  NO_TOKENS,
  type Session,
  type TokenSum,
  treeOf,
} from "@bestir/core";
import { usageOf } from "../hosts.ts";

/** A record is read whole, so a long one is read at most this share of the time. */
const READING_SHARE_MAX = 0.05;

interface Reading {
  readonly sum: TokenSum;
  /** The session's revision, if it had no process: then only a new entry can change its tokens. */
  readonly finalAt: number | null;
  readonly freshUntil: number;
}

/** How trees stand against their `--max-tokens`, from their agents' own records. */
export class TokenMeter {
  readonly #readings = new WeakMap<Session, Reading>();
  readonly #reading = new WeakMap<Session, Promise<Reading>>();
  readonly #bus: Bus;
  readonly pollMs: number;

  constructor(bus: Bus, pollMs: number) {
    this.#bus = bus;
    this.pollMs = pollMs;
  }

  async standingOf(top: Session): Promise<BudgetStanding> {
    if (top.spec.maxTokens === undefined) return { is: "within" };
    // Bestir does not host a pull session's agent, and so has no record of it.
    const launched = treeOf(top).filter((session) => !isPulled(session) && session.launch !== null);
    const sums = await Promise.all(launched.map((session) => this.#sumOf(session)));
    return budgetStanding(top, sums.reduce(addSums, { is: "none" }));
  }

  async #sumOf(session: Session): Promise<TokenSum> {
    const last = this.#readings.get(session);
    if (last && (last.finalAt === session.revision || performance.now() < last.freshUntil))
      return last.sum;
    const reading =
      this.#reading.get(session) ??
      this.#read(session, last?.sum).finally(() => this.#reading.delete(session));
    this.#reading.set(session, reading);
    this.#readings.set(session, await reading);
    return (await reading).sum;
  }

  async #read(session: Session, last: TokenSum | undefined): Promise<Reading> {
    const finalAt = currentLaunch(session) === null ? session.revision : null;
    const began = performance.now();
    const { tokens } = await usageOf(this.#bus, session.host, { session: session.id, from: 0 });
    const ended = performance.now();
    if (tokens.is !== "unknown") {
      const freshUntil = ended + Math.max(this.pollMs, (ended - began) / READING_SHARE_MAX);
      return { sum: tokens, finalAt, freshUntil };
    }
    // Usage only grows, so the last reading is a lower bound.
    const atLeast = last?.is === "unknown" ? last.atLeast : last?.is === "known" ? last : NO_TOKENS;
    return {
      sum: { is: "unknown", unknownSessions: 1, atLeast },
      finalAt: null,
      freshUntil: ended + this.pollMs,
    };
  }
}
