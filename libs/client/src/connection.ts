import { setTimeout as sleep } from "node:timers/promises";
import { Bus, busAddress, FAILOVER_MS, leaveIfStranded } from "@bestir/bus";
import { callerOf, derivedId, Home, newId, registered } from "@bestir/machine";
import {
  Failed,
  firstIssue,
  Refusal,
  type ReplyOf,
  type RouterOperation,
  type RouterOperations,
  type RouterReply,
  type RouterRequest,
  requestSubject,
  routerOperations,
  Unavailable,
} from "@bestir/protocol";
import type * as z from "zod";
import { requireUpgradedServices } from "./stack/members.ts";

/** Long enough for a service to get its connection back after a bus restart. */
const PATIENCE_MS = 5_000;
/** Added while the stack is meant to run, since it restarts whatever has died. */
const RESTART_WAIT_MS = { reads: 5_000, changes: 15_000, runs: 15_000 };
/** For a read that a change waits on, which must not give up any sooner. */
export const CHANGE_PATIENCE_MS = PATIENCE_MS + RESTART_WAIT_MS.changes;
const RETRY_INTERVAL_MS = 100;
/** A wake-router that dies over a request says nothing, so one that may take longer is sent again. */
const SLOW_REQUEST_MS = 60_000;
const REMINDER_INTERVAL_MS = 5_000;

export interface ClientOptions {
  readonly env: NodeJS.ProcessEnv;
  /** False for a service that acts for others: what it starts does not inherit `env`. */
  readonly passesEnvironment?: boolean;
  /** Makes sure that the stack is up. It is called before a dispatch, once that is known to be valid. */
  readonly start?: () => Promise<void>;
}

type Name = keyof RouterOperations;
type Request<N extends Name> = z.input<RouterOperations[N]["request"]>;

/** A request without the fields that the client fills in. */
export type FieldsOf<O extends RouterOperation> = Omit<
  z.input<O["request"]>,
  | "caller"
  | "id"
  | (O extends { pagedBy: infer Cursor extends string } ? Cursor : never)
  | (O["callers"] extends "session" ? "session" : never)
> &
  (O extends { keyed: true } ? Keyed : unknown);

/** The reply, or the rows of all its pages. */
export type ResultOf<O extends RouterOperation> = O extends { pagedBy: string }
  ? ReplyOf<O> extends { rows: infer Rows }
    ? Rows
    : never
  : ReplyOf<O>;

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

/** A caller's line to the wake-router. It connects when first needed, and again after a loss. */
export class Connection {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly passesEnvironment: boolean;
  readonly start: ClientOptions["start"];
  readonly #closer = new AbortController();
  #bus: Promise<Bus> | null = null;
  #caller: Promise<string | null> | undefined;

  constructor({ env, start, passesEnvironment = true }: ClientOptions) {
    this.home = Home.of(env);
    this.env = env;
    this.passesEnvironment = passesEnvironment;
    this.start = start;
  }

  /** Aborted by `close`. */
  get closing(): AbortSignal {
    return this.#closer.signal;
  }

  /** The session that this process runs in, or null for a person. */
  caller(): Promise<string | null> {
    this.#caller ??= callerOf(this.home, this.env);
    return this.#caller;
  }

  /** The caller, for what only a session may do. */
  async session(refusal: string = "Only a session can do that."): Promise<string> {
    const caller = await this.caller();
    if (caller === null) throw new Refusal(refusal);
    return caller;
  }

  /** Does an operation as it is declared: fills in the request, keys it, and reads all its pages. */
  call<N extends Name>(
    name: N,
    fields: FieldsOf<RouterOperations[N]>,
  ): Promise<ResultOf<RouterOperations[N]>>;
  async call(name: Name, fields: Keyed & { readonly target?: string }): Promise<unknown> {
    const { callers, refusal, keyed, pagedBy }: RouterOperation = routerOperations[name];
    const caller = await this.caller();
    const who = callers === "session" ? { session: await this.session(refusal) } : { caller };
    const ask = (more: object): Promise<unknown> =>
      this.ask(name, { ...fields, ...who, ...more } as Request<Name>);
    if (keyed) {
      const target = fields.target ?? null;
      return withKey(fields.key, (key) => ask({ id: derivedId(name, caller, target, key) }));
    }
    if (pagedBy === undefined) return ask({ id: newId() });
    const rows: unknown[] = [];
    for (let cursor: unknown = pagedBy === "from" ? 0 : ""; cursor !== null; ) {
      const page = (await ask({ [pagedBy]: cursor })) as { rows: unknown[]; next: unknown };
      rows.push(...page.rows);
      cursor = page.next;
    }
    return rows;
  }

  /**
   * Sends one request, and repeats it while it gets no answer: by default for long enough to
   * outlast a restart, or else for `patienceMs`.
   */
  async ask<N extends Name>(
    name: N,
    given: Request<N>,
    patienceMs?: number,
  ): Promise<RouterReply<N>> {
    const request = check(name, given);
    if (isNewerThanFirstRelease(name, request)) await requireUpgradedServices(this.home);
    const { timeoutMs = 0 }: RouterOperation = routerOperations[name];
    let reminders: NodeJS.Timeout | undefined;
    return new Promise<RouterReply<N>>((resolve, reject) => {
      const send = (): void => void this.#persist(name, request, patienceMs).then(resolve, reject);
      if (timeoutMs > SLOW_REQUEST_MS) reminders = setInterval(send, REMINDER_INTERVAL_MS);
      send();
    }).finally(() => clearInterval(reminders));
  }

  async #persist<N extends Name>(
    name: N,
    request: RouterRequest<N>,
    givenMs: number | undefined,
  ): Promise<RouterReply<N>> {
    const operation = routerOperations[name];
    const patienceMs = givenMs ?? PATIENCE_MS;
    const restartMs = givenMs === undefined ? RESTART_WAIT_MS[operation.effect] : 0;
    const began = performance.now();
    let silentAt = began;
    let wasSent = false;
    for (;;) {
      let bus: Bus | null = null;
      try {
        bus = await this.bus();
        const subject = requestSubject(await this.home.hostName(), name);
        wasSent = true;
        return await bus.request(subject, operation, request);
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        const limitMs = patienceMs && (await this.#retryLimitMs(bus, patienceMs, restartMs));
        const now = performance.now();
        if (!(error instanceof Failed)) silentAt = now;
        // A wake-router that answers is not being restarted, so it gets the usual patience only.
        const isFailing = !bus?.isClustered && now - silentAt >= patienceMs;
        if (isFailing || now - began >= limitMs) {
          throw wasSent && operation.effect !== "reads" ? new Unconfirmed(error.message) : error;
        }
        await sleep(RETRY_INTERVAL_MS);
      }
    }
  }

  /** `bus` is null if it could not be reached. After `down`, nothing will bring it back. */
  async #retryLimitMs(bus: Bus | null, patienceMs: number, restartMs: number): Promise<number> {
    if (bus?.isClustered) return patienceMs + FAILOVER_MS;
    // pty-host outlives `down` while it has terminals.
    const isUp = (await registered(this.home)).some(
      ({ services }) => !services.includes("pty-host"),
    );
    if (isUp) return patienceMs + restartMs;
    return bus === null ? 0 : Math.min(patienceMs, PATIENCE_MS);
  }

  async bus(): Promise<Bus> {
    const known = this.#bus;
    const bus = await known?.catch(() => null);
    this.closing.throwIfAborted();
    if (bus && !bus.isClosed) return bus;
    // Callers that found the same connection dead share the one that replaces it.
    if (this.#bus === known || this.#bus === null) {
      this.#bus = busAddress(this.home, this.env).then(async (at) => {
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

function isNewerThanFirstRelease(name: Name, request: object): boolean {
  const fields = name === "schedule-add" ? Reflect.get(request, "plan") : request;
  const has = (field: string): boolean => Reflect.get(fields, field) !== undefined;
  if (name === "dispatch" || name === "schedule-add") {
    const hasTimeout = Reflect.get(fields, "exits")?.permissionMs !== undefined;
    const landing = ["land", "pr", "autoMerge", "issues"];
    return (
      hasTimeout ||
      [...landing, "after", "setup", "retries", "conversation", "maxCostUsd"].some(has)
    );
  }
  return (
    has("keepChecks") || ["plan", "land", "tell", "log", "diff", "cost", "cost-sum"].includes(name)
  );
}

/** Refuses here, at once, what the wake-router would refuse or the bus could not carry. */
export function check<N extends Name>(name: N, request: Request<N>): RouterRequest<N> {
  const parsed = routerOperations[name].request.safeParse(request);
  if (!parsed.success) throw new Refusal(firstIssue(parsed.error));
  return parsed.data as RouterRequest<N>;
}
