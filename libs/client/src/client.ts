import { adopteeIn, type Stats } from "@bestir/core";
import type { Cleaned } from "@bestir/git";
import { derivedId, type Home, newId, wholePath } from "@bestir/machine";
import {
  type Change,
  type Digest,
  type GitHubHint,
  type Handout,
  type IfBusy,
  type InboxEntry,
  type QuestionView,
  type ReportKind,
  type RepositoryDefaults,
  type SessionDetail,
  type SessionView,
  type SetAside,
  type Terms,
  type WaitRequest,
  type WaitView,
  withAbsolutePaths,
} from "@bestir/protocol";
import {
  CHANGE_PATIENCE_MS,
  type ClientOptions,
  Connection,
  check,
  type Keyed,
  withKey,
} from "./connection.ts";
import { type AdoptOptions, type Dispatched, dispatch, type RunOptions } from "./dispatch.ts";
import { eventsOf, type FleetEvent, type FollowOptions, followChanges } from "./events.ts";
import { Hosts } from "./hosts.ts";
import {
  addDeclaredMethods,
  type DeclaredMethods,
  optionsNamed,
  warnOfUnknown,
  warnOfUnknownOptions,
} from "./methods.ts";
import { type Planned, type PlanOptions, plan } from "./plan.ts";
import { type ReportResult, report } from "./report.ts";
import {
  type CleanOptions,
  clean,
  init,
  type RepositoryOptions,
  trust,
  unmergedAmong,
} from "./repositories.ts";
import { Schedules } from "./schedules.ts";
import { type Attachment, type AttachOptions, attach, readScreen, type Screen } from "./screens.ts";
import { needsStart } from "./stack/members.ts";
import { Stack } from "./stack/stack.ts";
import { Terminals } from "./terminals.ts";
import { gatherDigest, gatherStats, listRecent, type RecentSessions, readInbox } from "./views.ts";
import { type Abortable, pullTurn, unlessAborted, untilSession } from "./waiting.ts";

const PROCESS_END_WAIT_MS = 15_000;

export interface WaitOptions extends Abortable {
  readonly timeoutMs?: number;
  /** Called with the session each time that it is looked at. */
  readonly onLook?: (session: SessionDetail) => void;
}

export interface Client extends DeclaredMethods<""> {}

/** A fleet, as seen by a person or from inside a session. Every surface goes through this. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `addDeclaredMethods` supplies what the interface adds.
export class Client {
  /** @internal */
  readonly home: Home;
  readonly stack: Stack;
  readonly hosts: Hosts;
  readonly schedules: Schedules;
  readonly terminals: Terminals;
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    const connection = new Connection(options);
    this.#connection = connection;
    this.home = connection.home;
    this.stack = new Stack(connection);
    this.terminals = new Terminals(connection);
    this.hosts = new Hosts(connection);
    this.schedules = new Schedules(connection);
    addDeclaredMethods(this, connection);
  }

  /** The session that this process runs in, or null for a person. */
  caller(): Promise<string | null> {
    return this.#connection.caller();
  }

  run(options: RunOptions): Promise<Dispatched> {
    return withKey(options.key, (key) => dispatch(this.#connection, options, key));
  }

  /** Stores a Markdown backlog as a plan, whole or not at all. Run again, it adds what is new. */
  plan(options: PlanOptions): Promise<Planned> {
    return plan(this.#connection, options);
  }

  /**
   * Makes a session of the agent that a person started in a plain terminal. Its conversation is
   * resumed in a terminal of the session's own, between turns and once nobody is attached.
   */
  async adopt(terminal: string, options: AdoptOptions = {}): Promise<Dispatched> {
    const view = await this.terminals.get(terminal);
    const { adopts, ...launch } = adopteeIn(view);
    const run = { ...options, ...launch, host: view.host, prompt: options.prompt ?? null };
    return withKey(options.key, (key) => dispatch(this.#connection, run, key, adopts));
  }

  /**
   * `checks` are added to those that the session's last item left unmet, or with `keepChecks` to
   * all that it had. Sends with the same caller, session and `key` make one item, so one that got no
   * answer can be repeated.
   */
  async send(
    to: string,
    text: string,
    ifBusy: IfBusy = "queue",
    {
      checks,
      keepChecks,
      key,
    }: Pick<Terms, "checks"> & Keyed & { keepChecks?: boolean | undefined } = {},
  ): Promise<Dispatched> {
    const caller = await this.caller();
    const request = { caller, to, item: newId(), text, ifBusy, checks, keepChecks };
    check("send", request);
    // A name may pass to another session between tries, and namesakes must not share an item's id.
    const { id } = await this.#connection.ask("show", { caller, target: to }, CHANGE_PATIENCE_MS);
    return withKey(key, (key) =>
      this.#connection.ask("send", {
        ...request,
        to: id,
        item: derivedId("follow-up", caller, id, key),
      }),
    );
  }

  /** With `detach`, a `done` is accepted although children are still at work. They run on unheard. */
  async report(kind: ReportKind, text: string, { detach = false } = {}): Promise<ReportResult> {
    return report(this.#connection, kind, text, detach);
  }

  /** Arms a durable wait for the caller's session, and returns at once. */
  async await(
    on: WaitRequest,
    timeoutMs: number | null = null,
    { key }: Keyed = {},
  ): Promise<WaitView> {
    return this.#connection.call("await", { on: withAbsolutePaths(on, wholePath), timeoutMs, key });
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
    const question = { text, choices: [...choices] };
    return this.#connection.call("ask", { question, timeoutMs: timeoutMs ?? null, key });
  }

  /** All that needs a person, most urgent first. */
  inbox(): Promise<InboxEntry[]> {
    return readInbox(this.#connection, this.terminals.list());
  }

  /** What has happened since an instant in Unix milliseconds, or else in the last 24 hours. */
  async digest({ since }: { since?: number | undefined } = {}): Promise<Digest> {
    return gatherDigest(this.#connection, await this.inbox(), since);
  }

  /** A pull session's next turn, waited for up to `waitMs`. It repeats until it is acknowledged. */
  next(
    target: string | null = null,
    waitMs: number = 0,
    { signal }: Abortable = {},
  ): Promise<Handout> {
    return unlessAborted(signal, async () =>
      pullTurn(this.#connection, await this.#pulling(target), waitMs, signal),
    );
  }

  async acknowledge(target: string | null, delivery: number): Promise<void> {
    await this.#connection.call("ack", { target: await this.#pulling(target), delivery });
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
    const abort = () => this.#connection.call("abort", { target, cascade, force });
    const { sessions } = await unlessAborted(signal, abort);
    // One that is waiting was landing, and its host has yet to say whether that happened.
    const isGone = ({ hasProcesses, status }: SessionDetail): boolean =>
      !hasProcesses && status !== "waiting";
    return Promise.all(sessions.map((id) => this.until(id, isGone, PROCESS_END_WAIT_MS, signal)));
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
   * The session once it meets `condition`, or as it is at the timeout.
   * @internal
   */
  until(
    target: string,
    condition: (session: SessionDetail) => boolean,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<SessionDetail> {
    return untilSession(this.#connection, target, condition, timeoutMs, signal);
  }

  /** Names what to read again, as it changes. It outlasts any restart, and ends with its signal. */
  changes(options: Abortable = {}): AsyncIterableIterator<Change> {
    return followChanges(this.#connection, () => this.inbox(), options);
  }

  /** The text on the screen of a session or terminal, or its last if the process has ended. */
  screen(target: string): Promise<Screen> {
    return readScreen(this.#connection, target);
  }

  /** Joins the terminal of a session, or a plain one, as a person does. */
  attach(target: string, options: AttachOptions): Promise<Attachment> {
    return attach(this.#connection, target, options);
  }

  /** The figures of a session and all below it, or of the fleet. `since` is as for `list`. */
  async stats(
    target: string | null = null,
    { since }: { since?: number | undefined } = {},
  ): Promise<Stats> {
    const root = target === null ? null : (await this.show(target)).id;
    return gatherStats(this.#connection, { root, since });
  }

  /** What producers observe in the fleet's terminals, frame by frame, until the loop is left. */
  events(options: FollowOptions = {}): AsyncIterableIterator<FleetEvent> {
    return eventsOf(this.#connection, options);
  }

  /**
   * The most recent stored messages that could not be used.
   * @internal
   */
  setAside(): Promise<SetAside[]> {
    return this.#connection.ask("set-aside", {}, 0);
  }

  /**
   * Has the hosts ask GitHub now about what it names.
   * @internal
   */
  async hintGitHub(hint: GitHubHint): Promise<void> {
    await this.#connection.ask("github-hint", hint, 0);
  }

  /** Removes those of this host's worktrees that are finished, clean, and merged or pushed. */
  clean(options: CleanOptions = {}): Promise<Cleaned[]> {
    return clean(this.#connection, options, (id) => this.abort(id));
  }

  /** @internal */
  listRecent(since: number): Promise<RecentSessions> {
    return listRecent(this.#connection, since);
  }

  /** The ids of this host's finished sessions whose work is neither merged nor pushed. */
  async unmerged({ among }: { among?: readonly SessionView[] } = {}): Promise<string[]> {
    return unmergedAmong(this.#connection, among ?? (await this.list({ since: Date.now() })));
  }

  /** Writes a `.bestir.toml` that suits the repository, for a person to correct and trust. */
  init(options: RepositoryOptions = {}): Promise<{ path: string; text: string }> {
    return init(this.#connection, options);
  }

  /** Lets the repository's `.bestir.toml` take effect, until it changes. Only for a person. */
  trust(options: RepositoryOptions = {}): Promise<{ path: string; settings: RepositoryDefaults }> {
    return trust(this.#connection, options);
  }

  /** Lets the process exit. Whatever still waits is ended, and the fleet goes on. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  async #pulling(target: string | null): Promise<string> {
    return (
      target ??
      this.#connection.session("Only a session can leave out the ID. Name the pull session.")
    );
  }
}

export interface ConnectOptions {
  /** The fleet's folder. By default `$BESTIR_HOME`, or else `~/.bestir`. */
  readonly home?: string;
  /** The id of a pull session to speak for. By default, the session that this process runs in. */
  readonly session?: string;
  /** Read in place of `process.env`. What the client starts on this host inherits it. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Whether a call that creates something starts the stack if that is down. By default it does. */
  readonly start?: boolean;
}

/**
 * A client of the fleet that the `bestir` command would reach from here. It joins the bus at its
 * first request, and again after any loss. Close it, or it keeps the process alive.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  warnOfUnknown("connect", options, optionsNamed(["home", "session", "env", "start"]));
  const { home, session, start = true } = options;
  const env = { ...(options.env ?? process.env) };
  if (home !== undefined) env.BESTIR_HOME = wholePath(home);
  if (session !== undefined) env.BESTIR_SESSION = session;

  const startIfNeeded = async (): Promise<void> => {
    if (await needsStart(client.home, env)) await client.stack.autostart();
  };
  const client: Client = new Client({ env, start: start ? startIfNeeded : undefined });
  warnOfUnknownOptions(client);
  await client.caller();
  return client;
}
