import {
  Checkout,
  Explanation,
  type IfBusy,
  InboxEntry,
  operations,
  SessionDetail,
  SessionView,
  StatsView,
  TerminalView,
  WakeView,
} from "@bestir/protocol";
import type { ReadonlySignal } from "@preact/signals";
import * as z from "zod";

/** Longer than an abort waits for processes to end. */
const REPLY_TIMEOUT_MS = 30_000;
/** Stats read every agent's record. */
const STATS_TIMEOUT_MS = 5 * 60_000;

const Failure = z.object({ error: z.object({ message: z.string() }) });
const Screen = z.object({ text: z.string() });
const Anything = z.unknown();

export class Unauthorized extends Error {}

export interface RunRequest {
  readonly prompt: string;
  /** Makes a repeat of the request start no second session. */
  readonly key: string;
  readonly [option: string]: unknown;
}

/** The routes of docs/reference/http-api.md that the page uses. A failure's message is one for a person. */
export class Api {
  readonly #token: ReadonlySignal<string | null>;

  constructor(token: ReadonlySignal<string | null>) {
    this.#token = token;
  }

  sessions = (ids?: readonly string[]) =>
    this.#get(ids ? `sessions?ids=${ids.join()}` : "sessions", z.array(SessionView));
  terminals = () => this.#get("terminals", z.array(TerminalView));
  inbox = () => this.#get("inbox", z.array(InboxEntry));
  halt = () => this.#get("halt", operations.halt.reply);
  stats = () => this.#get("stats", StatsView, STATS_TIMEOUT_MS);
  show = (id: string) => this.#get(`sessions/${id}`, SessionDetail);
  why = (id: string) => this.#get(`sessions/${id}/why`, Explanation);
  wakes = (id: string) => this.#get(`sessions/${id}/wakes`, z.array(WakeView));
  screen = (id: string) => this.#get(`sessions/${id}/screen`, Screen);
  checkout = (id: string) => this.#get(`sessions/${id}/checkout`, Checkout);
  whyWake = (id: string) => this.#get(`wakes/${id}/why`, Explanation);

  run = (request: RunRequest) => this.#post("sessions", request, operations.dispatch.reply);
  send = (id: string, text: string, ifBusy: IfBusy) =>
    this.#post(`sessions/${id}/send`, { text, ifBusy }, operations.send.reply);
  abort = (id: string, how: { cascade: boolean; force: boolean }) =>
    this.#post(`sessions/${id}/abort`, how, Anything);
  retry = (id: string) => this.#post(`sessions/${id}/retry`, {}, Anything);
  answer = (id: string, text: string) => this.#post(`questions/${id}/answer`, { text }, Anything);
  dismiss = (id: string) => this.#post(`inbox/${id}/dismiss`, {}, Anything);
  liftHalt = () => this.#post("halt", { mode: "off" }, Anything);
  wakeTerminal = ({ host, id }: TerminalView) =>
    this.#post(`terminals/${host}/${id}/wake`, {}, Anything);

  events = (signal: AbortSignal) => this.#fetch("events", { signal });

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
      const doubt = request.method
        ? " This may have had its effect, so look before you repeat it."
        : "";
      throw new Error(`The gateway does not answer.${doubt}`);
    });
    if (response.ok) return response;
    const failure = Failure.safeParse(await response.json().catch(() => null)).data;
    const message = failure?.error.message ?? `The gateway answered ${response.status}.`;
    throw response.status === 401 ? new Unauthorized(message) : new Error(message);
  }
}

async function read<T>(response: Response, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await response.json());
  if (parsed.success) return parsed.data;
  throw new Error("The gateway is of another version than this page. Reload the page.");
}
