import { setTimeout as sleep } from "node:timers/promises";
import { SessionFiles } from "@bestir/machine";
import type { Handout } from "@bestir/protocol";
import { type SessionDetail, Unavailable } from "@bestir/protocol";
import type { Connection } from "./connection.ts";

const POLL_INTERVAL_MIN_MS = 20;
const POLL_INTERVAL_MAX_MS = 500;

export interface Abortable {
  /** Ends the waiting, which then rejects with the signal's reason. What was asked for still happens. */
  readonly signal?: AbortSignal;
}

/** Settles as `work` does, unless the signal comes first. With a spent signal, nothing is begun. */
export function unlessAborted<T>(
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (signal === undefined) return work();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const giveUp = (): void => reject(signal.reason);
    // One signal may serve a hundred waits, and Node warns at its eleventh listener.
    const own = AbortSignal.any([signal]);
    own.addEventListener("abort", giveUp, { once: true });
    work()
      .then(resolve, reject)
      .finally(() => own.removeEventListener("abort", giveUp));
  });
}

/**
 * Looks again until `condition` holds or the time is up, and gives the last value. An outage delays
 * it, and is thrown if it lasts to the end, since the last value would then be out of date.
 */
export async function pollUntil<T>(
  first: T,
  lookAgain: () => Promise<T>,
  condition: (value: T) => boolean,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T> {
  const began = performance.now();
  let value = first;
  for (let waitedMs = 0; !condition(value) && waitedMs < timeoutMs; ) {
    const intervalMs = Math.min(Math.max(waitedMs / 4, POLL_INTERVAL_MIN_MS), POLL_INTERVAL_MAX_MS);
    await sleep(Math.min(intervalMs, timeoutMs - waitedMs));
    signal?.throwIfAborted();
    try {
      value = await lookAgain();
    } catch (error) {
      if (!(error instanceof Unavailable) || performance.now() - began >= timeoutMs) throw error;
    }
    waitedMs = performance.now() - began;
  }
  return value;
}

/** Waits for a pull session's turn, and notes its item on this host, for reports to be stamped with. */
export async function pullTurn(
  connection: Connection,
  target: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<Handout> {
  const { home } = connection;
  const caller = await connection.caller();
  const first = await connection.ask("next", { caller, target });
  const again = () => connection.ask("next", { caller, target: first.session }, 0);
  const isNews = ({ delivery, ended }: Handout): boolean => delivery !== null || ended;
  const handout = await pollUntil(first, again, isNews, waitMs, signal);
  const { session, item } = handout;
  if (item !== null) await new SessionFiles(home, session).markItemGiven(item.position, item.id);
  return handout;
}

/**
 * The session once it meets `condition`, or as it is at the timeout. It outlasts any restart.
 * While nothing answers, the session's status is `unknown`, and its summary says why.
 */
export function untilSession(
  connection: Connection,
  target: string,
  condition: (session: SessionDetail) => boolean,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<SessionDetail> {
  return unlessAborted(signal, async () => {
    const first = await connection.call("show", { target });
    let last = first;
    const again = async (): Promise<SessionDetail> => {
      try {
        last = await connection.ask("show", { caller: null, target: first.id }, 0);
        return last;
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        return {
          ...last,
          status: "unknown",
          summary: `Bestir is not answering: ${error.message}`,
        };
      }
    };
    return pollUntil(first, again, condition, timeoutMs, signal);
  });
}
