import { byAge, type Landing, landingDue, nextRound, type Session } from "@bestir/core";
import type { PullRequestWatch } from "@bestir/git";
import { derivedId, withLock } from "@bestir/machine";
import { type Finding, messageOf } from "@bestir/protocol";
import { Reconciler } from "@bestir/runtime";
import { found } from "../checks/programs.ts";
import { type Job, jobFor, type LandingParts, stopped } from "./job.ts";
import { land, stopLanding } from "./land.ts";
import { PullRequestLanding } from "./pull-request/landing.ts";

const RETRY_DELAY_MIN_MS = 500;
/** A checkout that was in the way is tried again this soon. A remote is asked less often. */
const LOCAL_RETRY_DELAY_MAX_MS = 5_000;
const RETRY_DELAY_MAX_MS = 300_000;
/** An abort waits for its landing to be stopped, so a remote that is away is tried only this often. */
const STOP_TRIES_MAX = 3;

type LanderParts = Pick<LandingParts, "context" | "settings" | "replica">;

interface Place {
  readonly landing: Landing;
  readonly pullRequest: PullRequestLanding | undefined;
  tries: number;
  /** A landing that cannot go on steps aside until then, so that it holds up no other. */
  dueAt: number;
  /** Of the try that is under way. */
  stop?: AbortController | undefined;
}

/** Works through this host's landing queues. Each lands one item at a time, and stores how it went. */
export class Lander {
  readonly #parts: LanderParts;
  readonly #watch: PullRequestWatch;
  readonly #places = new Map<Session, Place>();
  /** The tries that have left their queue, and are not over. Their sessions wait for them. */
  readonly #tidying = new Map<Session, Promise<void>>();
  readonly #queues: Reconciler;

  constructor(parts: LanderParts, watch: PullRequestWatch) {
    this.#parts = parts;
    this.#watch = watch;
    this.#queues = new Reconciler((queue) => this.#next(queue), parts.context.log);
  }

  /** Takes in a change to one of this host's sessions. */
  note(session: Session): void {
    const landing = landingDue(session);
    const before = this.#places.get(session);
    if (isSame(landing, before?.landing)) return;
    before?.stop?.abort();
    before?.pullRequest?.stop();
    if (landing === null) return void this.#places.delete(session);
    const hurry = (): void => {
      Object.assign(place, { tries: 0, dueAt: 0 });
      this.#queues.touch(landing.queue);
    };
    const pullRequest = landing.target.pr && new PullRequestLanding(this.#watch, hurry);
    const place: Place = { landing, pullRequest, tries: 0, dueAt: 0 };
    this.#places.set(session, place);
    hurry();
  }

  async stop(): Promise<void> {
    const stopped = this.#queues.stop();
    for (const { stop, pullRequest } of this.#places.values()) {
      stop?.abort();
      pullRequest?.stop();
    }
    await stopped;
    await Promise.all(this.#tidying.values());
  }

  async #next(queue: string): Promise<number | null> {
    const places = [...this.#places.values()].filter(
      ({ landing }) => landing.queue === queue && !this.#tidying.has(landing.session),
    );
    const now = performance.now();
    const [place] = places
      .filter(({ dueAt }) => dueAt <= now)
      .sort((a, b) => byAge(a.landing, b.landing));
    if (place === undefined) {
      return places.length === 0 ? null : Math.min(...places.map(({ dueAt }) => dueAt)) - now;
    }
    place.stop = new AbortController();
    const { signal } = place.stop;
    // Another runner of this host has the same queue.
    await withLock(this.#parts.context.home, `landing-${derivedId(queue)}`, () =>
      this.#takeTurn(place, signal),
    );
    return 0;
  }

  /** Returns when the try is over, or has left the queue. */
  #takeTurn(place: Place, signal: AbortSignal): Promise<void> {
    return new Promise((endTurn, fail) => {
      const trying: Promise<void> = this.#try(place, signal, () => {
        this.#tidying.set(place.landing.session, this.#seeOut(place.landing.session, trying));
        endTurn();
      });
      trying.then(endTurn, fail);
    });
  }

  /** If its result cannot be stored, it still has its place, and so is tried again. */
  async #seeOut(session: Session, trying: Promise<void>): Promise<void> {
    await trying.catch((error: unknown) => {
      this.#parts.context.log.warn({ session: session.id, cause: messageOf(error) }, "will retry");
    });
    this.#tidying.delete(session);
    const waiting = this.#places.get(session);
    if (waiting !== undefined) this.#queues.touch(waiting.landing.queue);
  }

  async #try(place: Place, signal: AbortSignal, leaveQueue: () => void): Promise<void> {
    const { replica, context } = this.#parts;
    const { landing } = place;
    const { session, target, results } = landing;
    const stands = (): boolean => !signal.aborted && isSame(landingDue(session), landing);
    await replica.catchUp();
    if (!stands()) return void this.note(session);
    // Until the try is over, only news of its pull request brings the next one forward.
    place.dueAt = Infinity;
    const finding = await jobFor({ ...this.#parts, signal, stands, leaveQueue }, landing)
      .then((job) => stepOf(place, job))
      .catch((error: unknown) => findingAfter(place, messageOf(error)));

    const isCheap = target.remote === null && landing.item.candidates.length > 0;
    const delayMaxMs = isCheap ? LOCAL_RETRY_DELAY_MAX_MS : RETRY_DELAY_MAX_MS;
    const delayMs = Math.min(RETRY_DELAY_MIN_MS * 2 ** place.tries++, delayMaxMs);
    place.dueAt = Math.min(place.dueAt, performance.now() + delayMs);
    if (finding === null || !stands()) return;
    const all = results.map((last, index) =>
      index === results.length - 1 ? { check: last.check, ...finding } : last,
    );
    const round = nextRound(session, landing, all, Date.now());
    if (round !== null && (await replica.append(round))) {
      context.log.info({ session: session.id, result: finding.summary }, "landing");
    }
  }
}

function stepOf({ pullRequest }: Place, job: Job): Promise<Finding | null> {
  return pullRequest?.step(job) ?? (job.isWithdrawn ? stopLanding(job) : land(job));
}

function findingAfter({ landing, tries }: Place, cause: string): Finding | null {
  if (!landing.isWithdrawn) return found("unknown", "it could not be landed", cause);
  const risk = landing.target.pr?.autoMerge
    ? ", and its pull request may still be set to merge"
    : "";
  return tries + 1 < STOP_TRIES_MAX
    ? null
    : stopped(`Whether its work had landed is unknown${risk}: ${cause}`);
}

function isSame(a: Landing | null, b: Landing | undefined): boolean {
  return a?.report === b?.report && a?.isWithdrawn === b?.isWithdrawn;
}
