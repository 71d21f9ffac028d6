import { LISTED_FOR_MS } from "@bestir/core";
import {
  Checkout,
  DiffPage,
  type DiffQuery,
  Digest,
  Explanation,
  HostView,
  type IfBusy,
  InboxEntry,
  LogPage,
  type LogQuery,
  operations,
  SessionDetail,
  SessionView,
  StatsView,
  TerminalView,
  WakeView,
} from "@bestir/protocol";
import { type ReadonlySignal, signal } from "@preact/signals";
import * as z from "zod";

/** Longer than an abort waits for processes to end. */
const REPLY_TIMEOUT_MS = 30_000;
/** Stats and the digest read every agent's record. */
const STATS_TIMEOUT_MS = 5 * 60_000;

const Failure = z.object({ error: z.object({ message: z.string() }) });
const Screen = z.object({ text: z.string() });
const Status = operations.status.reply.pick({ missing: true, stuck: true });
const Anything = z.unknown();

export class Unauthorized extends Error {}
/** The gateway, or the fleet behind it, did not answer. The request may have had its effect. */
export class Unanswered extends Error {}

interface SendRequest {
  readonly text: string;
  readonly key: string;
  readonly ifBusy?: IfBusy;
  readonly keepChecks?: boolean;
}

function query(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given)}`;
}

export interface RunRequest {
  readonly prompt: string;
  /** Makes a repeat of the request start no second session. */
  readonly key: string;
  readonly [option: string]: unknown;
}

/** The routes of docs/reference/http-api.md that the page uses. A failure's message is one for a person. */
export class Api {
  /** Until this is set, the sessions and the stats leave out the old trees of the archive. */
  readonly wantsPast = signal(false);
  readonly #token: ReadonlySignal<string | null>;

  constructor(token: ReadonlySignal<string | null>) {
    this.#token = token;
  }

  sessions = (ids?: readonly string[]) =>
    this.#get(`sessions${ids ? `?ids=${ids.join()}` : this.#span()}`, z.array(SessionView));
  terminals = () => this.#get("terminals", z.array(TerminalView));
  inbox = () => this.#get("inbox", z.array(InboxEntry));
  halt = () => this.#get("halt", operations.halt.reply);
  stats = () => this.#get(`stats${this.#span()}`, StatsView, STATS_TIMEOUT_MS);
  show = (id: string) => this.#get(`sessions/${id}`, SessionDetail);
  why = (id: string) => this.#get(`sessions/${id}/why`, Explanation);
  wakes = (id: string) => this.#get(`sessions/${id}/wakes`, z.array(WakeView));
  screen = (id: string) => this.#get(`sessions/${id}/screen`, Screen);
  checkout = (id: string) => this.#get(`sessions/${id}/checkout`, Checkout);
  log = (id: string, page: LogQuery) => this.#get(`sessions/${id}/log${query(page)}`, LogPage);
  diff = (id: string, page: DiffQuery) => this.#get(`sessions/${id}/diff${query(page)}`, DiffPage);
  digest = (since: number) => this.#get(`digest${query({ since })}`, Digest, STATS_TIMEOUT_MS);
  status = () => this.#get("status", Status);
  hosts = () => this.#get("hosts", z.array(HostView));
  whyWake = (id: string) => this.#get(`wakes/${id}/why`, Explanation);

  run = (request: RunRequest) => this.#post("sessions", request, operations.dispatch.reply);
  send = (id: string, request: SendRequest) =>
    this.#post(`sessions/${id}/send`, request, operations.send.reply);
  tell = (id: string, text: string, key: string) =>
    this.#post(`sessions/${id}/tell`, { text, key }, operations.tell.reply);
  abort = (id: string, how: { cascade: boolean; force: boolean }) =>
    this.#post(`sessions/${id}/abort`, how, Anything);
  retry = (id: string) => this.#post(`sessions/${id}/retry`, {}, Anything);
  answer = (id: string, text: string, reason?: string) =>
    this.#post(`questions/${id}/answer`, { text, reason }, Anything);
  dismiss = (id: string) => this.#post(`inbox/${id}/dismiss`, {}, Anything);
  liftHalt = () => this.#post("halt", { mode: "off" }, Anything);
  wakeTerminal = ({ host, id }: TerminalView) =>
    this.#post(`terminals/${host}/${id}/wake`, {}, Anything);

  events = (signal: AbortSignal) => this.#fetch("events", { signal });

  #span(): string {
    return this.wantsPast.peek() ? "" : query({ since: Date.now() - LISTED_FOR_MS });
  }

  async #get<T>(path: string, reply: z.ZodType<T>, timeoutMs = REPLY_TIMEOUT_MS): Promise<T> {
    return read(await this.#fetch(path, { signal: AbortSignal.timeout(timeoutMs) }), reply);
  }

  async #post<T>(path: string, body: object, reply: z.ZodType<T>): Promise<T> {
    const signal = AbortSignal.timeout(REPLY_TIMEOUT_MS);
    const request = { method: "POST", body: JSON.stringify(body), signal };
    return read(await this.#fetch(path, request), reply);
  }

  async #fetch(path: string, request: RequestInit): Promise<Response> {
    const token = this.#token.peek() ?? "";
    if (!/^[\w-]+$/.test(token)) throw new Unauthorized("That is no token.");
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`api/${path}`, { ...request, headers }).catch(() => {
      throw new Unanswered(
        request.method
          ? "No reply came, so this may have had its effect. A repeat will not double it."
          : "The gateway does not answer.",
      );
    });
    if (response.ok) return response;
    const failure = Failure.safeParse(await response.json().catch(() => null)).data;
    const message = failure?.error.message ?? `The gateway answered ${response.status}.`;
    if (response.status === 401) throw new Unauthorized(message);
    throw response.status > 500 ? new Unanswered(message) : new Error(message);
  }
}

async function read<T>(response: Response, schema: z.ZodType<T>): Promise<T> {
  const body: unknown = await response.json().catch(() => {
    throw new Unanswered("The gateway's reply was cut short.");
  });
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  throw new Error("The gateway is of another version than this page. Reload the page.");
}
