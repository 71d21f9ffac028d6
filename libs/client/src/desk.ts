import { setTimeout as sleep } from "node:timers/promises";
import { Bus } from "@bestir/bus";
import { busAddress, type Home } from "@bestir/host";
import {
  type DeskOperations,
  deskOperations,
  deskSubject,
  firstIssue,
  Refusal,
  type ReplyOf,
  type RequestOf,
  Unavailable,
} from "@bestir/protocol";

const RETRY_INTERVAL_MS = 100;

/** The line to the wake-router. It connects when first needed, and again after a loss. */
export class Desk {
  readonly #home: Home;
  readonly #env: NodeJS.ProcessEnv;
  #bus: Promise<Bus> | null = null;

  constructor(home: Home, env: NodeJS.ProcessEnv) {
    this.#home = home;
    this.#env = env;
  }

  /** Every request is safe to repeat, so one that gets no answer is, for up to `patienceMs`. */
  async ask<Name extends keyof DeskOperations>(
    name: Name,
    request: RequestOf<DeskOperations[Name]>,
    patienceMs: number,
  ): Promise<ReplyOf<DeskOperations[Name]>> {
    check(name, request);
    const deadline = performance.now() + patienceMs;
    for (;;) {
      // A bus that is down stays down until someone runs `up`, so that is not waited for.
      const bus = await this.bus();
      try {
        const subject = deskSubject(await this.#home.hostName(), name);
        return await bus.request(subject, deskOperations[name], request);
      } catch (error) {
        if (!(error instanceof Unavailable) || performance.now() >= deadline) throw error;
        await sleep(RETRY_INTERVAL_MS);
      }
    }
  }

  async bus(): Promise<Bus> {
    const known = this.#bus;
    const bus = await known?.catch(() => null);
    if (bus && !bus.isClosed) return bus;
    // Callers that found the same connection dead share the one that replaces it.
    if (this.#bus === known || this.#bus === null) {
      this.#bus = busAddress(this.#home, this.#env).then((at) => Bus.connect(at, "bestir"));
    }
    return this.#bus;
  }

  async close(): Promise<void> {
    await (await this.#bus?.catch(() => null))?.close();
  }
}

/** Refuses here, at once, what the wake-router would refuse or the bus could not carry. */
export function check<Name extends keyof DeskOperations>(
  name: Name,
  request: RequestOf<DeskOperations[Name]>,
): void {
  const { error } = deskOperations[name].request.safeParse(request);
  if (error !== undefined) throw new Refusal(firstIssue(error));
}
