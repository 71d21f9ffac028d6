import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { derivedId, Home, newId } from "@bestir/host";
import {
  type DeskOperations,
  HostName,
  Refusal,
  type ReplyOf,
  type ReportKind,
  type SessionDetail,
  SessionId,
  type SessionView,
  type SetAside,
  type Subscription,
  Unavailable,
  type WakeView,
} from "@bestir/protocol";
import { check, Desk } from "./desk.ts";
import { type ReportResult, report } from "./report.ts";

/** Long enough for a service to get its connection back after a bus restart. */
const PATIENCE_MS = 3_000;
const POLL_INTERVAL_MIN_MS = 20;
const POLL_INTERVAL_MAX_MS = 500;
const PROCESS_END_WAIT_MS = 15_000;

export interface ClientOptions {
  readonly env: NodeJS.ProcessEnv;
  /** Makes sure that the stack is up. It is called before a dispatch, once that is known to be valid. */
  readonly start?: () => Promise<void>;
}

export interface RunOptions {
  /** Null starts the agent for a person to talk to. */
  readonly prompt: string | null;
  readonly agent?: string;
  readonly args?: readonly string[];
  readonly name?: string;
  readonly cwd?: string;
  readonly host?: string;
  /** By default, the session that the caller runs in. */
  readonly parent?: string;
  readonly subscribe?: Subscription;
  /** Dispatches with the same caller, parent and key make one session. */
  readonly key?: string;
}

export interface WaitOptions {
  readonly timeoutMs?: number;
  /** Called with the session each time that it is looked at. */
  readonly onLook?: (session: SessionDetail) => void;
}

export type Dispatched = ReplyOf<DeskOperations["dispatch"]>;

/** A fleet, as seen by a person or from inside a session. Every surface goes through this. */
export class Client {
  readonly home: Home;
  /** The session that this process runs in, if any. */
  readonly caller: string | null;
  readonly #desk: Desk;
  readonly #start: ClientOptions["start"];

  constructor({ env, start }: ClientOptions) {
    this.home = Home.of(env);
    this.caller = env.BESTIR_SESSION || null;
    if (this.caller !== null && !SessionId.safeParse(this.caller).success) {
      throw new Refusal("BESTIR_SESSION is not a session's id. Unset it.");
    }
    this.#desk = new Desk(this.home, env);
    this.#start = start;
  }

  async run(options: RunOptions): Promise<Dispatched> {
    const { caller } = this;
    const { key, parent = null, host = await this.home.hostName() } = options;
    if (!HostName.safeParse(host).success) {
      throw new Refusal(`There is no host ${JSON.stringify(host)}. Leave --host out to run here.`);
    }
    const id = key === undefined ? newId() : derivedId("session", caller, parent, key);
    const request = {
      id,
      item: derivedId("item", id),
      caller,
      host,
      parent,
      prompt: options.prompt,
      agent: options.agent ?? "claude",
      args: [...(options.args ?? [])],
      name: options.name ?? null,
      cwd: resolve(options.cwd ?? "."),
      subscribe: options.subscribe ?? "results",
    };
    check("dispatch", request);
    await this.#start?.();
    return this.#desk.ask("dispatch", request, PATIENCE_MS);
  }

  send(to: string, text: string): Promise<Dispatched> {
    return this.#desk.ask("send", { caller: this.caller, to, item: newId(), text }, PATIENCE_MS);
  }

  report(kind: ReportKind, text: string): Promise<ReportResult> {
    if (this.caller !== null) return report(this.#desk, this.home, this.caller, kind, text);
    throw new Refusal("Only a session can report. To end one from outside, use `bestir abort ID`.");
  }

  /** Returns once the sessions' processes are gone, or their host has been silent for too long. */
  async abort(
    target: string,
    { cascade = false, force = false }: { cascade?: boolean; force?: boolean } = {},
  ): Promise<SessionDetail[]> {
    const request = { caller: this.caller, id: newId(), target, cascade, force };
    const { sessions } = await this.#desk.ask("abort", request, PATIENCE_MS);
    const isGone = (session: SessionDetail): boolean => session.terminal === null;
    return Promise.all(sessions.map((id) => this.until(id, isGone, PROCESS_END_WAIT_MS)));
  }

  show(target: string): Promise<SessionDetail> {
    return this.#desk.ask("show", { caller: this.caller, target }, PATIENCE_MS);
  }

  /** The session once its latest item has an outcome, or as it is at the timeout. */
  wait(target: string, { timeoutMs = Infinity, onLook }: WaitOptions = {}): Promise<SessionDetail> {
    const hasOutcome = (session: SessionDetail): boolean => {
      onLook?.(session);
      return session.outcome !== null;
    };
    return this.until(target, hasOutcome, timeoutMs);
  }

  /** The session once it meets `condition`, or as it is at the timeout. Outlasts any restart. */
  async until(
    target: string,
    condition: (session: SessionDetail) => boolean,
    timeoutMs: number,
  ): Promise<SessionDetail> {
    const began = performance.now();
    let session = await this.show(target);
    for (let waitedMs = 0; !condition(session) && waitedMs < timeoutMs; ) {
      const intervalMs = Math.min(
        Math.max(waitedMs / 4, POLL_INTERVAL_MIN_MS),
        POLL_INTERVAL_MAX_MS,
      );
      await sleep(Math.min(intervalMs, timeoutMs - waitedMs));
      const request = { caller: this.caller, target: session.id };
      session = await this.#desk.ask("show", request, 0).catch((error: unknown) => {
        if (error instanceof Unavailable) return session;
        throw error;
      });
      waitedMs = performance.now() - began;
    }
    return session;
  }

  list(): Promise<SessionView[]> {
    return allPages((from) => this.#desk.ask("list", { from }, PATIENCE_MS));
  }

  wakes(target: string | null = null): Promise<WakeView[]> {
    const { caller } = this;
    return allPages((from) => this.#desk.ask("wakes", { caller, target, from }, PATIENCE_MS));
  }

  /** The most recent stored messages that could not be used. */
  setAside(): Promise<SetAside[]> {
    return this.#desk.ask("set-aside", {}, 0);
  }

  close(): Promise<void> {
    return this.#desk.close();
  }
}

async function allPages<Row>(
  pageFrom: (cursor: number) => Promise<{ rows: Row[]; next: number | null }>,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (let cursor: number | null = 0; cursor !== null; ) {
    const page = await pageFrom(cursor);
    rows.push(...page.rows);
    cursor = page.next;
  }
  return rows;
}
