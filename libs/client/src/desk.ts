import { setTimeout as sleep } from "node:timers/promises";
import { Bus, busAddress, FAILOVER_MS, leaveIfStranded } from "@bestir/bus";
import type { Home } from "@bestir/machine";
import { newId, registered } from "@bestir/machine";
import {
  changeOperations,
  deskOperations,
  deskSubject,
  Failed,
  firstIssue,
  gitHubOperations,
  hostDeskOperations,
  pruneOperations,
  Refusal,
  type ReplyOf,
  type RequestOf,
  scheduleOperations,
  statsOperations,
  Unavailable,
  viewingOperations,
} from "@bestir/protocol";

/** Long enough for a service to get its connection back after a bus restart. */
export const PATIENCE_MS = 5_000;
/** Added for a change while the stack is meant to run, since that restarts whatever has died. */
const RESTART_WAIT_MS = 15_000;
const CHANGES: readonly string[] = [
  "dispatch",
  "send",
  "await",
  "ask",
  "terminal-order",
  "schedule-add",
];
const RETRY_INTERVAL_MS = 100;
const REMINDER_INTERVAL_MS = 5_000;
const OPERATIONS = {
  ...deskOperations,
  ...hostDeskOperations,
  ...viewingOperations,
  ...scheduleOperations,
  ...statsOperations,
  ...changeOperations,
  ...gitHubOperations,
  ...pruneOperations,
};
type Operations = typeof OPERATIONS;

/** A request for a change was sent and got no answer, so it may have had its effect. */
class Unconfirmed extends Unavailable {}

/**
 * Runs a call that creates something under the caller's key, or else a fresh one. If the call is
 * left in doubt, the error gives that key.
 */
export async function withKey<T>(
  given: string | undefined,
  create: (key: string) => Promise<T>,
): Promise<T> {
  const key = given ?? newId();
  try {
    return await create(key);
  } catch (error) {
    if (!(error instanceof Unconfirmed)) throw error;
    const message = `${error.message}. The work may have started, so repeat the call only with the key ${JSON.stringify(key)}`;
    throw Object.assign(new Unavailable(message, { cause: error }), { key, remedy: error.remedy });
  }
}

export interface Keyed {
  /** Makes the call safe to repeat: calls with the same caller and key have their effect once. */
  readonly key?: string | undefined;
}

/** The line to the wake-router. It connects when first needed, and again after a loss. */
export class Desk {
  readonly #home: Home;
  readonly #env: NodeJS.ProcessEnv;
  readonly #closer = new AbortController();
  #bus: Promise<Bus> | null = null;

  constructor(home: Home, env: NodeJS.ProcessEnv) {
    this.#home = home;
    this.#env = env;
  }

  /** Aborted by `close`. */
  get closing(): AbortSignal {
    return this.#closer.signal;
  }

  /** Every request is safe to repeat, so one that gets no answer is, for up to `patienceMs`. */
  async ask<Name extends keyof Operations>(
    name: Name,
    request: RequestOf<Operations[Name]>,
    patienceMs: number = PATIENCE_MS,
    timeoutMs?: number,
  ): Promise<ReplyOf<Operations[Name]>> {
    check(name, request);
    const began = performance.now();
    let silentAt = began;
    let wasSent = false;
    for (;;) {
      let bus: Bus | null = null;
      try {
        bus = await this.bus();
        const subject = deskSubject(await this.#home.hostName(), name);
        wasSent = true;
        return await bus.request(subject, OPERATIONS[name], request, timeoutMs);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        const isChange = CHANGES.includes(name);
        const limitMs = patienceMs && (await this.#retryLimitMs(bus, patienceMs, isChange));
        const now = performance.now();
        if (!(error instanceof Failed)) silentAt = now;
        // A wake-router that answers is not being restarted, so it gets the usual patience only.
        const isFailing = !bus?.isClustered && now - silentAt >= patienceMs;
        if (isFailing || now - began >= limitMs) {
          throw wasSent && isChange ? new Unconfirmed(error.message) : error;
        }
        await sleep(RETRY_INTERVAL_MS);
      }
    }
  }

  /** `bus` is null if it could not be reached. After `down`, nothing will bring it back. */
  async #retryLimitMs(bus: Bus | null, patienceMs: number, isChange: boolean): Promise<number> {
    if (bus?.isClustered) return patienceMs + FAILOVER_MS;
    // pty-host outlives `down` while it has terminals.
    const isUp = (await registered(this.#home)).some(
      ({ services }) => !services.includes("pty-host"),
    );
    if (!isUp) return bus === null ? 0 : patienceMs;
    return patienceMs + (isChange ? RESTART_WAIT_MS : 0);
  }

  /**
   * For work that can take minutes. A wake-router that dies over it says nothing, so the request is
   * made again now and then, and the first answer counts.
   */
  async askAtLength<Name extends keyof Operations>(
    name: Name,
    request: RequestOf<Operations[Name]>,
    timeoutMs: number,
  ): Promise<ReplyOf<Operations[Name]>> {
    let reminders: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const ask = (): void =>
          void this.ask(name, request, PATIENCE_MS, timeoutMs).then(resolve, reject);
        reminders = setInterval(ask, REMINDER_INTERVAL_MS);
        ask();
      });
    } finally {
      clearInterval(reminders);
    }
  }

  async bus(): Promise<Bus> {
    const known = this.#bus;
    const bus = await known?.catch(() => null);
    this.closing.throwIfAborted();
    if (bus && !bus.isClosed) return bus;
    // Callers that found the same connection dead share the one that replaces it.
    if (this.#bus === known || this.#bus === null) {
      this.#bus = busAddress(this.#home, this.#env).then(async (at) => {
        const fresh = await Bus.connect(at, "bestir");
        void leaveIfStranded(fresh);
        return fresh;
      });
    }
    return this.#bus;
  }

  async close(): Promise<void> {
    this.#closer.abort(new Refusal("This client has been closed. Connect again."));
    await (await this.#bus?.catch(() => null))?.close();
  }
}

/** Refuses here, at once, what the wake-router would refuse or the bus could not carry. */
export function check<Name extends keyof Operations>(
  name: Name,
  request: RequestOf<Operations[Name]>,
): void {
  const { error } = OPERATIONS[name].request.safeParse(request);
  if (error !== undefined) throw new Refusal(firstIssue(error));
}
