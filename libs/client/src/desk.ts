import { setTimeout as sleep } from "node:timers/promises";
import { Bus, busAddress, FAILOVER_MS, leaveIfStranded } from "@bestir/bus";
import type { Home } from "@bestir/machine";
import {
  changeOperations,
  deskOperations,
  deskSubject,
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
    for (;;) {
      // A bus that is down stays down until someone runs `up`, so that is not waited for.
      const bus = await this.bus();
      try {
        const subject = deskSubject(await this.#home.hostName(), name);
        return await bus.request(subject, OPERATIONS[name], request, timeoutMs);
      } catch (error) {
        const waitedMs = performance.now() - began;
        const graceMs = bus.isClustered && patienceMs > 0 ? FAILOVER_MS : 0;
        if (!(error instanceof Unavailable) || waitedMs >= patienceMs + graceMs) throw error;
        await sleep(RETRY_INTERVAL_MS);
      }
    }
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
