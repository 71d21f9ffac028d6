import type { Replica } from "@bestir/bus";
import { byAge, type Landing, landingDue, nextRound, type Session } from "@bestir/core";
import { derivedId, withLock } from "@bestir/machine";
import { type Finding, messageOf } from "@bestir/protocol";
import { Reconciler, type ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { found } from "../checks/programs.ts";
import { jobFor, stopped } from "./job.ts";
import { land, stopLanding } from "./land.ts";

const RETRY_DELAY_MIN_MS = 500;
/** A checkout that was in the way is tried again this soon. A remote is asked less often. */
const LOCAL_RETRY_DELAY_MAX_MS = 5_000;
const RETRY_DELAY_MAX_MS = 300_000;

interface Place {
  landing: Landing;
  tries: number;
  /** A landing that cannot go on steps aside until then, so that it holds up no other. */
  dueAt: number;
}

/** Works through this host's landing queues. Each lands one item at a time, and stores how it went. */
export class Lander {
  readonly #context: ServiceContext;
  readonly #settings: Settings;
  readonly #replica: Replica;
  readonly #places = new Map<Session, Place>();
  readonly #running = new Map<string, { landing: Landing; stop: AbortController }>();
  readonly #queues: Reconciler;

  constructor(context: ServiceContext, settings: Settings, replica: Replica) {
    this.#context = context;
    this.#settings = settings;
    this.#replica = replica;
    this.#queues = new Reconciler((queue) => this.#next(queue), context.log);
  }

  /** Takes in a change to one of this host's sessions. */
  note(session: Session): void {
    const landing = landingDue(session);
    const before = this.#places.get(session)?.landing;
    if (isSame(landing, before)) return;
    const running = this.#running.get(before?.queue ?? "");
    if (running?.landing.session === session) running.stop.abort();
    if (landing === null) return void this.#places.delete(session);
    this.#places.set(session, { landing, tries: 0, dueAt: 0 });
    this.#queues.touch(landing.queue);
  }

  async stop(): Promise<void> {
    const stopped = this.#queues.stop();
    for (const { stop } of this.#running.values()) stop.abort();
    await stopped;
  }

  async #next(queue: string): Promise<number | null> {
    const places = [...this.#places.values()].filter(({ landing }) => landing.queue === queue);
    const now = performance.now();
    const [place] = places
      .filter(({ dueAt }) => dueAt <= now)
      .sort((a, b) => byAge(a.landing, b.landing));
    if (place === undefined) {
      return places.length === 0 ? null : Math.min(...places.map(({ dueAt }) => dueAt)) - now;
    }
    const stop = new AbortController();
    this.#running.set(queue, { landing: place.landing, stop });
    try {
      // Another runner of this host has the same queue.
      await withLock(this.#context.home, `landing-${derivedId(queue)}`, () =>
        this.#try(place, stop.signal),
      );
    } finally {
      this.#running.delete(queue);
    }
    return 0;
  }

  async #try(place: Place, signal: AbortSignal): Promise<void> {
    const { session, target, results, isWithdrawn } = place.landing;
    const stands = (): boolean => !signal.aborted && isSame(landingDue(session), place.landing);
    await this.#replica.catchUp();
    if (!stands()) return void this.note(session);
    const parts = { context: this.#context, settings: this.#settings, replica: this.#replica };
    const finding: Finding = await jobFor({ ...parts, signal, stands }, place.landing)
      .then(isWithdrawn ? stopLanding : land)
      .catch((error: unknown) =>
        isWithdrawn
          ? stopped(`Whether its work had landed is unknown: ${messageOf(error)}`)
          : found("unknown", "it could not be landed", messageOf(error)),
      );
    if (!stands()) return;

    const isCheap = target.remote === null && place.landing.item.candidates.length > 0;
    const delayMaxMs = isCheap ? LOCAL_RETRY_DELAY_MAX_MS : RETRY_DELAY_MAX_MS;
    place.dueAt = performance.now() + Math.min(RETRY_DELAY_MIN_MS * 2 ** place.tries++, delayMaxMs);
    const all = results.map((last, index) =>
      index === results.length - 1 ? { check: last.check, ...finding } : last,
    );
    const round = nextRound(session, place.landing, all, Date.now());
    if (round !== null && (await this.#replica.append(round))) {
      this.#context.log.info({ session: session.id, result: finding.summary }, "landing");
    }
  }
}

function isSame(a: Landing | null, b: Landing | undefined): boolean {
  return a?.report === b?.report && a?.isWithdrawn === b?.isWithdrawn;
}
