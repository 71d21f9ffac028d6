import { adopteeIn, byUrgency, type Stats, terminalInbox } from "@bestir/core";
import { type Cleaned, type CleanOptions, cleanWorktrees } from "@bestir/git";
import { callerOf, derivedId, Home, newId, wholePath } from "@bestir/machine";
import {
  allPages,
  type Change,
  type Checkout,
  type DeskOperations,
  type Explanation,
  type GitHubHint,
  type HaltMode,
  type Handout,
  type IfBusy,
  type InboxEntry,
  PRUNE_TIMEOUT_MS,
  type PruneOperations,
  type QuestionView,
  Refusal,
  type ReplyOf,
  type ReportKind,
  type SessionDetail,
  type SessionView,
  type SetAside,
  type Terms,
  Unavailable,
  type WaitRequest,
  type WaitView,
  type WakeView,
  withAbsolutePaths,
} from "@bestir/protocol";
import { followChanges } from "./changes.ts";
import { check, Desk, type Keyed, withKey } from "./desk.ts";
import { type AdoptOptions, type Dispatched, dispatch, type RunOptions } from "./dispatch.ts";
import { eventsOf, type FleetEvent, type FollowOptions } from "./events.ts";
import { Hosts } from "./hosts.ts";
import { pullTurn } from "./next-turn.ts";
import { occupantsOf } from "./occupants.ts";
import { allPagesByKey } from "./pages.ts";
import type { ClientParts } from "./parts.ts";
import { type Abortable, pollUntil, unlessAborted } from "./poll.ts";
import { type ReportResult, report } from "./report.ts";
import { Schedules } from "./schedules.ts";
import { type Attachment, type AttachOptions, attach, readScreen, type Screen } from "./screens.ts";
import { Stack } from "./stack/stack.ts";
import { gatherStats } from "./stats.ts";
import { Terminals } from "./terminals.ts";

const PROCESS_END_WAIT_MS = 15_000;

export interface ClientOptions {
  readonly env: NodeJS.ProcessEnv;
  /** False for a service that acts for others: what it starts does not inherit `env`. */
  readonly passesEnvironment?: boolean;
  /** Makes sure that the stack is up. It is called before a dispatch, once that is known to be valid. */
  readonly start?: () => Promise<void>;
}

export interface WaitOptions extends Abortable {
  readonly timeoutMs?: number;
  /** Called with the session each time that it is looked at. */
  readonly onLook?: (session: SessionDetail) => void;
}

/** A fleet, as seen by a person or from inside a session. Every surface goes through this. */
export class Client {
  /** @internal */
  readonly home: Home;
  readonly stack: Stack;
  readonly hosts: Hosts;
  readonly schedules: Schedules;
  readonly terminals: Terminals;
  readonly #parts: ClientParts;
  readonly #desk: Desk;
  #caller: Promise<string | null> | undefined;

  constructor({ env, start, passesEnvironment = true }: ClientOptions) {
    this.home = Home.of(env);
    this.#desk = new Desk(this.home, env);
    this.#parts = {
      desk: this.#desk,
      home: this.home,
      env,
      passesEnvironment,
      caller: () => this.caller(),
      start,
    };
    this.stack = new Stack(this.#desk, this.home, env);
    this.terminals = new Terminals(this.#parts);
    this.hosts = new Hosts(this.#parts);
    this.schedules = new Schedules(this.#parts);
  }

  /** The session that this process runs in, or null for a person. */
  caller(): Promise<string | null> {
    this.#caller ??= callerOf(this.home, this.#parts.env);
    return this.#caller;
  }

  run(options: RunOptions): Promise<Dispatched> {
    return dispatch(this.#parts, options);
  }

  /**
   * Makes a session of the agent that a person started in a plain terminal. Its conversation is
   * resumed in a terminal of the session's own, between turns and once nobody is attached.
   */
  async adopt(terminal: string, options: AdoptOptions = {}): Promise<Dispatched> {
    const view = await this.terminals.get(terminal);
    const { adopts, ...launch } = adopteeIn(view);
    const prompt = options.prompt ?? null;
    return dispatch(this.#parts, { ...options, ...launch, host: view.host, prompt }, adopts);
  }

  /**
   * `checks` are added to those that the session's last item left unmet. Sends with the same caller,
   * session and `key` make one item, so one that got no answer can be repeated.
   */
  async send(
    to: string,
    text: string,
    ifBusy: IfBusy = "queue",
    { checks, key }: Pick<Terms, "checks"> & Keyed = {},
  ): Promise<Dispatched> {
    const caller = await this.caller();
    const request = { caller, to, item: newId(), text, ifBusy, checks };
    check("send", request);
    // A name may pass to another session between tries, and namesakes must not share an item's id.
    const { id } = await this.show(to);
    return withKey(key, (key) =>
      this.#desk.ask("send", { ...request, to: id, item: derivedId("follow-up", caller, id, key) }),
    );
  }

  /** With `detach`, a `done` is accepted although children are still at work. They run on unheard. */
  async report(kind: ReportKind, text: string, { detach = false } = {}): Promise<ReportResult> {
    const bus = () => this.#desk.bus();
    return report(bus, this.home, await this.caller(), { kind, text, detach });
  }

  /** Arms a durable wait for the caller's session, and returns at once. */
  async await(
    on: WaitRequest,
    timeoutMs: number | null = null,
    { key }: Keyed = {},
  ): Promise<WaitView> {
    const session = await this.#session("await. To block until one ends, use `bestir wait ID`");
    const request = { session, on: withAbsolutePaths(on, wholePath), timeoutMs };
    return withKey(key, (key) =>
      this.#desk.ask("await", { ...request, id: derivedId("await", session, key) }),
    );
  }

  /**
   * Puts a question to a person for the caller's session, and returns at once. The answer comes as
   * a wake. A question that the same work has had answered comes back with that answer instead.
   */
  async ask(
    text: string,
    {
      choices = [],
      timeoutMs,
      key,
    }: { choices?: readonly string[]; timeoutMs?: number } & Keyed = {},
  ): Promise<QuestionView> {
    const session = await this.#session("ask. `bestir inbox` lists the questions for you");
    const question = { text, choices: [...choices] };
    const request = { session, question, timeoutMs: timeoutMs ?? null };
    return withKey(key, (key) =>
      this.#desk.ask("ask", { ...request, id: derivedId("ask", session, key) }),
    );
  }

  /** `target` is a question, or the session that asks it. A choice may be given by its number. */
  async answer(target: string, text: string): Promise<QuestionView> {
    const request = { caller: await this.caller(), id: newId(), target, text };
    return this.#desk.ask("answer", request);
  }

  /** All that needs a person, most urgent first. */
  async inbox(): Promise<InboxEntry[]> {
    const entries = await allPagesByKey((after) => this.#desk.ask("inbox", { after }));
    return [...entries, ...(await this.terminals.list()).flatMap(terminalInbox)].sort(byUrgency);
  }

  /** Takes an entry, or those of a session, out of the inbox. Questions and dialogs stay. */
  async dismiss(target: string): Promise<{ dismissed: string[] }> {
    return this.#desk.ask("dismiss", { caller: await this.caller(), target });
  }

  /** A pull session's next turn, waited for up to `waitMs`. It repeats until it is acknowledged. */
  next(
    target: string | null = null,
    waitMs: number = 0,
    { signal }: Abortable = {},
  ): Promise<Handout> {
    return unlessAborted(signal, async () =>
      pullTurn(this.#parts, await this.#pulling(target), waitMs, signal),
    );
  }

  async acknowledge(target: string | null, delivery: number): Promise<void> {
    const named = await this.#pulling(target);
    await this.#desk.ask("ack", { caller: await this.caller(), target: named, delivery });
  }

  /** Sets the fleet's halt, or with no mode only reads it. */
  async halt(mode: HaltMode | null = null): Promise<ReplyOf<DeskOperations["halt"]>> {
    return this.#desk.ask("halt", { caller: await this.caller(), mode });
  }

  /** Sends a dead wake again, or all those of a session. */
  async retry(target: string): Promise<ReplyOf<DeskOperations["retry"]>> {
    return this.#desk.ask("retry", { caller: await this.caller(), id: newId(), target });
  }

  /** The branch that the session's folder is on, and its pull request. */
  async checkout(target: string): Promise<Checkout> {
    return this.#desk.ask("checkout", { caller: await this.caller(), target });
  }

  async why(target: string): Promise<Explanation> {
    return this.#desk.ask("why", { caller: await this.caller(), target });
  }

  /** Returns once the sessions' processes are gone, or their host has been silent for too long. */
  async abort(
    target: string,
    {
      cascade = false,
      force = false,
      signal,
    }: { cascade?: boolean; force?: boolean } & Abortable = {},
  ): Promise<SessionDetail[]> {
    const request = { caller: await this.caller(), id: newId(), target, cascade, force };
    const { sessions } = await unlessAborted(signal, () => this.#desk.ask("abort", request));
    const isGone = (session: SessionDetail): boolean => !session.hasProcesses;
    return Promise.all(sessions.map((id) => this.until(id, isGone, PROCESS_END_WAIT_MS, signal)));
  }

  async show(target: string): Promise<SessionDetail> {
    return this.#desk.ask("show", { caller: await this.caller(), target });
  }

  /** The session once its latest item has an outcome, or as it is at the timeout. */
  wait(
    target: string,
    { timeoutMs = Infinity, onLook, signal }: WaitOptions = {},
  ): Promise<SessionDetail> {
    const hasOutcome = (session: SessionDetail): boolean => {
      onLook?.(session);
      return session.outcome !== null;
    };
    return this.until(target, hasOutcome, timeoutMs, signal);
  }

  /**
   * The session once it meets `condition`, or as it is at the timeout. It outlasts any restart.
   * While nothing answers, the session's status is `unknown`, and its summary says why.
   * @internal
   */
  until(
    target: string,
    condition: (session: SessionDetail) => boolean,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<SessionDetail> {
    return unlessAborted(signal, async () => {
      const first = await this.show(target);
      let last = first;
      const again = async (): Promise<SessionDetail> => {
        try {
          last = await this.#desk.ask("show", { caller: null, target: first.id }, 0);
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

  /** Every session, oldest first. With `ids`, those of them that exist. */
  list({ ids }: { ids?: readonly string[] } = {}): Promise<SessionView[]> {
    return allPages((from) => this.#desk.ask("list", { from, ids: ids && [...ids] }));
  }

  /** Names what to read again, as it changes. It outlasts any restart, and ends with its signal. */
  changes(options: Abortable = {}): AsyncIterableIterator<Change> {
    return followChanges(this.#desk, () => this.inbox(), options);
  }

  async wakes(target: string | null = null): Promise<WakeView[]> {
    const caller = await this.caller();
    return allPages((from) => this.#desk.ask("wakes", { caller, target, from }));
  }

  /** The text on the screen of a session or terminal, or its last if the process has ended. */
  screen(target: string): Promise<Screen> {
    return readScreen(this, this.#desk, target);
  }

  /** Joins the terminal of a session, or a plain one, as a person does. */
  attach(target: string, options: AttachOptions): Promise<Attachment> {
    return attach(this, this.#desk, target, options);
  }

  /** The figures of a session and all below it, or of the fleet. */
  async stats(target: string | null = null): Promise<Stats> {
    return gatherStats(this.#desk, target === null ? null : (await this.show(target)).id);
  }

  /** What producers observe in the fleet's terminals, frame by frame, until the loop is left. */
  events(options: FollowOptions = {}): AsyncIterableIterator<FleetEvent> {
    return eventsOf(this.home, this.#parts.env, options, this.#desk.closing);
  }

  /**
   * The most recent stored messages that could not be used.
   * @internal
   */
  setAside(): Promise<SetAside[]> {
    return this.#desk.ask("set-aside", {}, 0);
  }

  /** Removes the closed trees that have been still for `olderThanMs`, by default the setting's. */
  async prune(
    options: { olderThanMs?: number; dryRun?: boolean } = {},
  ): Promise<ReplyOf<PruneOperations["prune"]>> {
    const { olderThanMs = null, dryRun = false } = options;
    const request = { caller: await this.caller(), olderThanMs, dryRun };
    return this.#desk.askAtLength("prune", request, PRUNE_TIMEOUT_MS);
  }

  /**
   * Has the hosts ask GitHub now about what it names.
   * @internal
   */
  async hintGitHub(hint: GitHubHint): Promise<void> {
    await this.#desk.ask("github-hint", hint, 0);
  }

  /** Removes those of this host's worktrees that are finished, clean, and merged or pushed. */
  clean(options: CleanOptions = {}): Promise<Cleaned[]> {
    return cleanWorktrees(this.home, this.#parts.env, options, () => occupantsOf(this));
  }

  /** Lets the process exit. Whatever still waits is ended, and the fleet goes on. */
  close(): Promise<void> {
    return this.#desk.close();
  }

  async #pulling(target: string | null): Promise<string> {
    return target ?? this.#session("leave out the ID. Name the pull session");
  }

  async #session(act: string): Promise<string> {
    const caller = await this.caller();
    if (caller === null) throw new Refusal(`Only a session can ${act}.`);
    return caller;
  }
}
