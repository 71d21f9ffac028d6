import { LISTED_FOR_MS, membersOf } from "@bestir/core";
import {
  Change,
  HALT_KEY,
  type HaltMode,
  type InboxEntry,
  messageOf,
  PAGE_ROWS_MAX,
  type SessionView,
  type TerminalView,
} from "@bestir/protocol";
import { batch, computed, signal } from "@preact/signals";
import { createParser } from "eventsource-parser";
import { type Api, Unauthorized } from "./api.ts";
import { Checkouts } from "./polled.ts";

const RECONNECT_DELAY_MS = { first: 250, max: 3_000 } as const;
/** After a read the page rests this many times as long, so that it never keeps a fleet busy. */
const REST_FACTOR = 2;
const REST_MS_MAX = 2_000;

type Link =
  | { readonly is: "connecting" | "live" | "locked" }
  | { readonly is: "lost"; readonly reason: string; readonly since: number };

/** The page's copy of the fleet. Events say what is stale, and it reads that again. */
export class Fleet {
  readonly link = signal<Link>({ is: "connecting" });
  /** False until the first whole reading. Before it, an empty list says nothing. */
  readonly isKnown = signal(false);
  /** Whether the old trees of the archive are among the sessions. */
  readonly hasPast = signal(false);
  readonly sessions = signal<readonly SessionView[]>([]);
  readonly terminals = signal<readonly TerminalView[]>([]);
  readonly inbox = signal<readonly InboxEntry[]>([]);
  readonly halt = signal<HaltMode>("off");
  /** Replaced after each read by a function that says whether a session was part of it. After a reset, any id was. */
  readonly changed = signal<(id: string) => boolean>(() => true);
  readonly members = computed(() => {
    const needing = new Set(this.inbox.value.flatMap(({ session }) => session?.id ?? []));
    return membersOf(this.sessions.value, this.terminals.value, needing, this.checkouts.of);
  });
  readonly checkouts: Checkouts;
  readonly #api: Api;

  constructor(api: Api) {
    this.#api = api;
    this.checkouts = new Checkouts(api);
  }

  /** Goes on through any outage, until `stop` or until the token is refused. */
  async follow(stop: AbortSignal): Promise<void> {
    this.link.value = { is: "connecting" };
    let delayMs: number = RECONNECT_DELAY_MS.first;
    while (!stop.aborted) {
      try {
        for await (const changes of changesFrom(this.#api, stop)) {
          const began = performance.now();
          await this.#hear(changes, stop);
          delayMs = RECONNECT_DELAY_MS.first;
          await pause(Math.min((performance.now() - began) * REST_FACTOR, REST_MS_MAX));
        }
      } catch (error) {
        if (stop.aborted) return;
        if (error instanceof Unauthorized) {
          return this.#lock();
        }
        // A new connection begins with a reset, which makes up for whatever failed.
        this.#lose(messageOf(error));
      }
      await pause(delayMs);
      delayMs = Math.min(delayMs * 2, RECONNECT_DELAY_MS.max);
    }
  }

  /** Lists a session that this page has just started, ahead of the event that will tell of it. */
  async include(id: string): Promise<void> {
    const fresh = await this.#api.sessions([id]).catch(() => []);
    const known = this.sessions.value;
    if (!known.some((view) => view.id === id)) this.sessions.value = [...known, ...fresh];
  }

  async #hear(changes: readonly Change[], stop: AbortSignal): Promise<void> {
    const last = changes.at(-1);
    if (last?.type === "lost") return this.#lose(`The fleet does not answer: ${last.reason}.`);
    const isReset = changes.some(({ type }) => type === "reset");
    const named = changes.filter((change) => change.type === "change");
    if (!isReset && named.length === 0) return;

    const ids = new Set(named.flatMap(({ sessions }) => sessions));
    const readsAll = isReset || ids.size > PAGE_ROWS_MAX;
    const readsPast = readsAll && this.#api.wantsPast.peek();
    const inboxIsStale =
      named.some(({ inbox }) => inbox.length > 0) ||
      this.inbox.value.some(({ session }) => ids.has(session?.id ?? ""));
    const [sessions, terminals, inbox, halt] = await Promise.all([
      readsAll ? this.#api.sessions() : ids.size > 0 && this.#withFresh(ids),
      (isReset || named.some(({ terminals }) => terminals.length > 0)) && this.#api.terminals(),
      (isReset || inboxIsStale) && this.#api.inbox(),
      (isReset || named.some(({ controls }) => controls.includes(HALT_KEY))) && this.#api.halt(),
    ]);
    if (stop.aborted) return;
    batch(() => {
      if (sessions) this.sessions.value = sessions;
      if (readsPast) this.hasPast.value = true;
      if (terminals) this.terminals.value = terminals;
      if (inbox) this.inbox.value = inbox;
      if (halt) this.halt.value = halt.mode;
      if (this.link.value.is !== "live") this.link.value = { is: "live" };
      this.isKnown.value = true;
      this.changed.value = (id) => halt !== false || ids.has(id);
    });
  }

  /** The sessions, with these read again. One that the reply leaves out has been pruned. */
  async #withFresh(ids: ReadonlySet<string>): Promise<SessionView[]> {
    const fresh = new Map((await this.#api.sessions([...ids])).map((view) => [view.id, view]));
    const known = new Set(this.sessions.value.map(({ id }) => id));
    // An old tree that has been reopened comes back whole, and the event names only a part of it.
    const isReopened = ({ id, createdAt }: SessionView): boolean =>
      !known.has(id) && createdAt < Date.now() - LISTED_FOR_MS;
    if ([...fresh.values()].some(isReopened)) return this.#api.sessions();
    const kept = this.sessions.value.filter(({ id }) => fresh.has(id) || !ids.has(id));
    return [...new Map([...kept.map((view) => [view.id, view] as const), ...fresh]).values()];
  }

  /** A locked page shows nothing of the fleet, not even in its title. */
  #lock(): void {
    batch(() => {
      this.link.value = { is: "locked" };
      this.isKnown.value = false;
      this.sessions.value = [];
      this.terminals.value = [];
      this.inbox.value = [];
      this.halt.value = "off";
    });
  }

  #lose(reason: string): void {
    const link = this.link.value;
    this.link.value = { is: "lost", reason, since: link.is === "lost" ? link.since : Date.now() };
  }
}

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Several heartbeats. After a laptop's sleep, a dead connection can look open for ever. */
const SILENCE_MS_MAX = 15_000;

/** Past this many unheard events, reading everything afresh is as good. */
const BATCH_LENGTH_MAX = 1_000;

/**
 * One connection's events, in batches of all that came while the caller was busy. It ends only by
 * throwing.
 */
async function* changesFrom(api: Api, stop: AbortSignal): AsyncGenerator<Change[], never> {
  const left = new AbortController();
  const batch: Change[] = [];
  const ends: unknown[] = [];
  let onArrival = (): void => {};
  // The stream is read apart from the caller: a read gives only one chunk, however many wait.
  readEvents(api, AbortSignal.any([stop, left.signal]), (change) => {
    if (batch.length >= BATCH_LENGTH_MAX) batch.splice(0, batch.length, { type: "reset" });
    batch.push(change);
    onArrival();
  }).catch((error: unknown) => {
    ends.push(error);
    onArrival();
  });
  const wantedPast = api.wantsPast.peek();
  const unsubscribe = api.wantsPast.subscribe((wantsPast) => {
    if (wantsPast === wantedPast) return;
    batch.push({ type: "reset" });
    onArrival();
  });
  try {
    for (;;) {
      if (batch.length + ends.length === 0)
        await new Promise<void>((resolve) => (onArrival = resolve));
      // Events that are left do not matter, since the next connection begins with a reset.
      if (ends.length > 0) throw ends[0];
      yield batch.splice(0);
    }
  } finally {
    unsubscribe();
    left.abort();
  }
}

async function readEvents(
  api: Api,
  stop: AbortSignal,
  hear: (change: Change) => void,
): Promise<never> {
  const silence = new AbortController();
  const unlessSilent = async <T>(step: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS_MAX);
    return step.finally(() => clearTimeout(timer));
  };
  const parser = createParser({
    // An unknown event from a later version may mean anything, so everything is read again.
    onEvent: ({ data }) => hear(Change.safeParse(JSON.parse(data)).data ?? { type: "reset" }),
  });
  const { body } = await unlessSilent(api.events(AbortSignal.any([stop, silence.signal])));
  const reader = body?.getReader();
  const decoder = new TextDecoder();
  for (;;) {
    const chunk = reader && (await unlessSilent(reader.read()).catch(() => undefined));
    if (chunk?.value === undefined) throw new Error("The gateway does not answer.");
    parser.feed(decoder.decode(chunk.value, { stream: true }));
  }
}
