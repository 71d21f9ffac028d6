import { resolve } from "node:path";
import { adopteeIn, byUrgency, oneLine, type Stats, terminalInbox } from "@bestir/core";
import {
  type Cleaned,
  type CleanOptions,
  callerOf,
  cleanWorktrees,
  derivedId,
  Home,
  newId,
  readSetting,
  SessionFiles,
} from "@bestir/host";
import {
  allPages,
  type Change,
  type Checkout,
  type DeskOperations,
  type Explanation,
  type GitHubHint,
  type Grant,
  type HaltMode,
  type Handout,
  HostName,
  type IfBusy,
  type InboxEntry,
  NAME_LENGTH_MAX,
  PRUNE_TIMEOUT_MS,
  type PruneOperations,
  type QuestionView,
  Refusal,
  type ReplyOf,
  type ReportKind,
  type SessionDetail,
  type SessionSpec,
  type SessionView,
  type SetAside,
  type Subscription,
  type Terms,
  Unavailable,
  type WaitRequest,
  type WaitView,
  type WakeView,
  type WorktreeRequest,
} from "@bestir/protocol";
import { followChanges } from "./changes.ts";
import { check, Desk, PATIENCE_MS } from "./desk.ts";
import { eventsOf, type FleetEvent, type FollowOptions } from "./events.ts";
import { Hosts } from "./hosts.ts";
import { occupantsOf } from "./occupants.ts";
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
  /** Makes sure that the stack is up. It is called before a dispatch, once that is known to be valid. */
  readonly start?: () => Promise<void>;
}

export interface RunOptions extends Readonly<Terms> {
  /** Null starts the agent for a person to talk to. */
  readonly prompt: string | null;
  readonly agent?: string;
  readonly args?: readonly string[];
  readonly name?: string;
  readonly cwd?: string;
  readonly host?: string;
  /** In place of `host`: the one with all of these labels, if any, that has most room. */
  readonly labels?: readonly string[] | undefined;
  /** By default, the session that the caller runs in. */
  readonly parent?: string;
  readonly subscribe?: Subscription;
  /** Dispatches with the same caller, parent and key make one session. */
  readonly key?: string;
  /** Limits on what it may dispatch. Those left out are inherited. */
  readonly grant?: Partial<Grant>;
  /** A session whose place it takes, under the same parent. That one's work ends as `superseded`. */
  readonly supersedes?: string;
  /** Gives it a git worktree and a branch of its own, in the repository of `cwd`. */
  readonly worktree?: WorktreeRequest | undefined;
}

/** The agent, its arguments, its folder and its host are those of the terminal. */
export interface AdoptOptions
  extends Pick<RunOptions, keyof Terms | "name" | "parent" | "subscribe" | "grant"> {
  /** Its first item. With none, it waits for a person or a follow-up. */
  readonly prompt?: string | null;
}

export interface WaitOptions extends Abortable {
  readonly timeoutMs?: number;
  /** Called with the session each time that it is looked at. */
  readonly onLook?: (session: SessionDetail) => void;
}

export type Dispatched = ReplyOf<DeskOperations["dispatch"]>;

/** A fleet, as seen by a person or from inside a session. Every surface goes through this. */
export class Client {
  /** @internal */
  readonly home: Home;
  readonly stack: Stack;
  readonly hosts: Hosts;
  readonly schedules: Schedules;
  readonly terminals: Terminals;
  readonly #env: NodeJS.ProcessEnv;
  readonly #desk: Desk;
  readonly #start: ClientOptions["start"];
  #caller: Promise<string | null> | undefined;

  constructor({ env, start }: ClientOptions) {
    this.home = Home.of(env);
    this.#env = env;
    this.#desk = new Desk(this.home, env);
    this.stack = new Stack(this.#desk, this.home, env);
    this.terminals = new Terminals(this.#desk, this.home, env, start);
    this.hosts = new Hosts(this.#desk, () => this.caller());
    this.#start = start;
    this.schedules = new Schedules(this.#desk, this.home, env, () => this.caller(), start);
  }

  /** The session that this process runs in, or null for a person. */
  caller(): Promise<string | null> {
    this.#caller ??= callerOf(this.home, this.#env);
    return this.#caller;
  }

  run(options: RunOptions): Promise<Dispatched> {
    return this.#dispatch(options, undefined);
  }

  /**
   * Makes a session of the agent that a person started in a plain terminal. Its conversation is
   * resumed in a terminal of the session's own, between turns and once nobody is attached.
   */
  async adopt(terminal: string, options: AdoptOptions = {}): Promise<Dispatched> {
    const view = await this.terminals.find(terminal);
    if (view === null) {
      const shown = JSON.stringify(oneLine(terminal, NAME_LENGTH_MAX));
      throw new Refusal(`No terminal is ${shown}. \`bestir term ls\` lists them.`);
    }
    const { adopts, ...launch } = adopteeIn(view);
    const prompt = options.prompt ?? null;
    return this.#dispatch({ ...options, ...launch, host: view.host, prompt }, adopts);
  }

  async #dispatch(options: RunOptions, adopts: SessionSpec["adopts"]): Promise<Dispatched> {
    const caller = await this.caller();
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
      agent: options.agent ?? readSetting(this.#env, "agent"),
      args: [...(options.args ?? [])],
      name: options.name ?? null,
      cwd: resolve(options.cwd ?? "."),
      subscribe: options.subscribe ?? "results",
      grant: options.grant,
      checks: options.checks,
      exits: options.exits,
      maxTokens: options.maxTokens,
      supersedes: options.supersedes,
      worktree: options.worktree,
      adopts,
      labels: options.labels && [...options.labels],
    };
    check("dispatch", request);
    await this.#start?.();
    return this.#desk.ask("dispatch", request).catch(async (error: unknown) => {
      if (!(error instanceof Unavailable) || host === (await this.home.hostName())) throw error;
      // It is no refusal, since the dispatch may have been stored.
      throw Object.assign(error, { remedy: `See \`bestir host ls\` for host ${host}.` });
    });
  }

  /**
   * `checks` are added to those that the session's last item left unmet. Sends with the same caller,
   * session and `key` make one item, so one that got no answer can be repeated.
   */
  async send(
    to: string,
    text: string,
    ifBusy: IfBusy = "queue",
    { checks, key }: Pick<Terms, "checks"> & { readonly key?: string } = {},
  ): Promise<Dispatched> {
    const caller = await this.caller();
    // Namesakes must not share an item's id, which is also the source of its wake.
    const id = key === undefined ? to : (await this.show(to)).id;
    const item = key === undefined ? newId() : derivedId("follow-up", caller, id, key);
    const request = { caller, to: id, item, text, ifBusy, checks };
    return this.#desk.ask("send", request);
  }

  /** With `detach`, a `done` is accepted although children are still at work. They run on unheard. */
  async report(kind: ReportKind, text: string, { detach = false } = {}): Promise<ReportResult> {
    const session = await this.#session("report. To end one from outside, use `bestir abort ID`");
    return report(this.#desk, this.home, session, kind, text, detach);
  }

  /** Arms a durable wait for the caller's session, and returns at once. */
  async await(on: WaitRequest, timeoutMs: number | null = null): Promise<WaitView> {
    const session = await this.#session("await. To block until one ends, use `bestir wait ID`");
    const request = { session, id: newId(), on: anchored(on), timeoutMs };
    return this.#desk.ask("await", request);
  }

  /**
   * Puts a question to a person for the caller's session, and returns at once. The answer comes as
   * a wake. A question that the same work has had answered comes back with that answer instead.
   */
  async ask(
    text: string,
    { choices = [], timeoutMs }: { choices?: readonly string[]; timeoutMs?: number } = {},
  ): Promise<QuestionView> {
    const session = await this.#session("ask. `bestir inbox` lists the questions for you");
    const question = { text, choices: [...choices] };
    const request = { session, id: newId(), question, timeoutMs: timeoutMs ?? null };
    return this.#desk.ask("ask", request);
  }

  /** `target` is a question, or the session that asks it. A choice may be given by its number. */
  async answer(target: string, text: string): Promise<QuestionView> {
    const request = { caller: await this.caller(), id: newId(), target, text };
    return this.#desk.ask("answer", request);
  }

  /** All that needs a person, most urgent first. */
  async inbox(): Promise<InboxEntry[]> {
    const entries: InboxEntry[] = [];
    for (let after: string | null = ""; after !== null; ) {
      const request: { after: string } = { after };
      const page = await this.#desk.ask("inbox", request);
      entries.push(...page.rows);
      after = page.next;
    }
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
    return unlessAborted(signal, () => this.#next(target, waitMs, signal));
  }

  async #next(target: string | null, waitMs: number, signal?: AbortSignal): Promise<Handout> {
    const caller = await this.caller();
    const named = target ?? (await this.#session("leave out the ID. Name the pull session"));
    const first = await this.#desk.ask("next", { caller, target: named });
    const again = () => this.#desk.ask("next", { caller, target: first.session }, 0);
    const isNews = ({ delivery, ended }: Handout): boolean => delivery !== null || ended;
    const handout = await pollUntil(first, again, isNews, waitMs, signal);
    const { session, item } = handout;
    if (item !== null)
      await new SessionFiles(this.home, session).markItemGiven(item.position, item.id);
    return handout;
  }

  async acknowledge(target: string | null, delivery: number): Promise<void> {
    const named = target ?? (await this.#session("leave out the ID. Name the pull session"));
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
   * The session once it meets `condition`, or as it is at the timeout. Outlasts any restart.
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
      const again = () => this.#desk.ask("show", { caller: null, target: first.id }, 0);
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
    return eventsOf(this.home, this.#env, options, this.#desk.closing);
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
    return this.#desk.ask("prune", request, PATIENCE_MS, PRUNE_TIMEOUT_MS);
  }

  /**
   * Has the hosts ask GitHub now about what it names.
   * @internal
   */
  async hintGitHub(hint: GitHubHint): Promise<void> {
    await this.#desk.ask("github-hint", hint, 0);
  }

  /** Lets the process exit. Whatever still waits is ended, and the fleet goes on. */
  /** Removes those of this host's worktrees that are finished, clean, and merged or pushed. */
  clean(options: CleanOptions = {}): Promise<Cleaned[]> {
    return cleanWorktrees(this.home, this.#env, options, () => occupantsOf(this));
  }

  close(): Promise<void> {
    return this.#desk.close();
  }

  async #session(act: string): Promise<string> {
    const caller = await this.caller();
    if (caller === null) throw new Refusal(`Only a session can ${act}.`);
    return caller;
  }
}

/** A path means nothing to the services unless it is whole. */
function anchored(on: WaitRequest): WaitRequest {
  if (on.kind === "file" && on.path) return { ...on, path: resolve(on.path) };
  return on.kind === "ci" || on.kind === "pr" ? { ...on, cwd: resolve(on.cwd ?? ".") } : on;
}
