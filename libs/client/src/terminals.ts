import { isAbsolute } from "node:path";
import { labelOf, oneLine } from "@bestir/core";
import { derivedId, newId, wholePath } from "@bestir/machine";
import {
  bucketKey,
  NAME_LENGTH_MAX,
  NotFound,
  Refusal,
  type TerminalAction,
  type TerminalView,
  Unavailable,
} from "@bestir/protocol";
import { type Connection, check, type Keyed, withKey } from "./connection.ts";
import { askWithEnvironment } from "./dispatch.ts";
import { type EventOptions, type FleetEvent, readEvents } from "./events.ts";
import { refuseBadHostName } from "./hosts.ts";
import type { DeclaredMethods } from "./methods.ts";

import { type Abortable, pollUntil, unlessAborted } from "./waiting.ts";

/** A sleep may wait for an agent to finish starting, and then for it to end. */
const SLEEP_PATIENCE_MS = 20_000;
const ORDER_PATIENCE_MS = 10_000;
/** How long the effect of an order is waited for, until it shows in the fleet's state. */
const SHOWN_WAIT_MAX_MS = 10_000;

export interface OpenOptions extends Abortable, Keyed {
  /** By default the caller's folder, or on another host the home folder. */
  readonly cwd?: string;
  /** By default the caller's $SHELL, or on another host its user's. */
  readonly shell?: string;
  readonly host?: string;
}

type Named = Pick<TerminalView, "host" | "id">;

export interface Terminals extends DeclaredMethods<"terminals."> {}

/** The fleet's terminals. A method that changes one returns once the change shows in `list`. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `addDeclaredMethods` supplies what the interface adds.
export class Terminals {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Those of sessions too. The one whose agent was last active comes first. */
  async list(): Promise<TerminalView[]> {
    const views = await this.#connection.call("terminals", {});
    return views.sort((a, b) => (b.memory.lastActivityAt ?? 0) - (a.memory.lastActivityAt ?? 0));
  }

  /**
   * As `find`, but it refuses if there is none.
   * @internal
   */
  async get(target: string): Promise<TerminalView> {
    const view = await this.find(target);
    if (view !== null) return view;
    const shown = JSON.stringify(oneLine(target, NAME_LENGTH_MAX));
    throw new NotFound(`No terminal is ${shown}. \`bestir term ls\` lists them.`);
  }

  open(options: OpenOptions = {}): Promise<TerminalView> {
    return unlessAborted(options.signal, async () => {
      const here = await this.#connection.home.hostName();
      const { host = here } = options;
      let { cwd = null, shell = null } = options;
      refuseBadHostName(host, "open it");
      if (host === here) {
        cwd = wholePath(cwd ?? ".");
        shell = shell?.includes("/")
          ? wholePath(shell)
          : (shell ?? (this.#connection.env.SHELL || null));
      } else if (cwd !== null && !isAbsolute(cwd)) {
        throw new Refusal(`A folder on host ${host} needs its whole path. Begin --cwd with a /.`);
      }
      const action = { do: "open", cwd, shell } as const;
      const caller = await this.#connection.caller();
      check("terminal-order", { caller, host, terminal: newId(), action });
      const terminal = await withKey(options.key, async (key) => {
        const named = { host, id: derivedId("terminal", caller, host, key) };
        await askWithEnvironment(this.#connection, `terminal-${named.id}`, { host }, () =>
          this.#order(named, action),
        );
        return named;
      });
      // A shell that exits at once is first seen active, with nothing in the foreground.
      return this.#shown(terminal, ({ state, snapshot }) =>
        state === "active" ? snapshot.foreground !== null : state !== "unknown",
      );
    });
  }

  /** Types the text and Enter. It is never sent twice, so after a failure it may have been typed. */
  async type(
    target: string,
    text: string,
    { force = false }: { force?: boolean } = {},
  ): Promise<Named> {
    const { host, id } = await this.#plain(target);
    await this.#order({ host, id }, { do: "type", text, force }, 0);
    return { host, id };
  }

  /** Ends the terminal's processes, and keeps its folder and its agent's conversation. */
  sleep(target: string, { signal }: Abortable = {}): Promise<TerminalView> {
    return unlessAborted(signal, async () => {
      const terminal = await this.#plain(target);
      await this.#order(terminal, { do: "sleep" }, SLEEP_PATIENCE_MS);
      return this.#shown(terminal, ({ state }) => state === "sleeping");
    });
  }

  /** With `mostRecent`, resumes the newest conversation in its folder, whoever's that is. */
  wake(
    target: string,
    { mostRecent = false, signal }: { mostRecent?: boolean } & Abortable = {},
  ): Promise<TerminalView> {
    return unlessAborted(signal, async () => {
      const terminal = await this.#plain(target);
      if (mostRecent && terminal.state === "active") {
        throw new Refusal(`Terminal ${terminal.id} is awake. Put it to sleep first.`);
      }
      const { resuming } = await this.#order(
        terminal,
        { do: "wake", mostRecent },
        ORDER_PATIENCE_MS,
      );
      const woken = await this.#shown(terminal, ({ state }) => state === "active");
      if (!resuming) return woken;
      // A resume ends in an agent, in a dialog, or back at the shell with the target cleared.
      const hasEnded = ({ snapshot, restoreTarget }: TerminalView): boolean =>
        snapshot.agent !== null ||
        snapshot.foreground?.dialog !== undefined ||
        (restoreTarget.kind === "none" && !mostRecent);
      return (await this.#until(terminal, (view) => view === null || hasEnded(view))) ?? woken;
    });
  }

  /** Ends the terminal's processes and forgets it. */
  close(target: string, { signal }: Abortable = {}): Promise<Named> {
    return unlessAborted(signal, async () => {
      const { host, id } = await this.#plain(target);
      await this.#order({ host, id }, { do: "close" }, ORDER_PATIENCE_MS);
      await this.#until({ host, id }, (view) => view === null);
      return { host, id };
    });
  }

  /**
   * Hands on frames as producers sent them. When it follows, it ends only with its signal.
   * @internal
   */
  events(options: EventOptions, onEvent: (event: FleetEvent) => void): Promise<void> {
    return readEvents(this.#connection, options, onEvent);
  }

  async #plain(target: string): Promise<TerminalView> {
    const view = await this.get(target);
    if (view.session === null) return view;
    throw new Refusal(
      `Terminal ${view.id} belongs to ${labelOf(view.session.name, view.session.id)}. Use \`bestir send\` or \`bestir abort\`.`,
    );
  }

  async #order(
    { host, id }: Named,
    action: TerminalAction,
    patienceMs?: number,
  ): Promise<{ resuming: boolean }> {
    const order = { caller: await this.#connection.caller(), host, terminal: id, action };
    try {
      return await this.#connection.ask("terminal-order", order, patienceMs);
    } catch (error) {
      if (!(error instanceof Unavailable) || host === (await this.#connection.home.hostName()))
        throw error;
      const remedy = "Check its name, and `bestir status` there.";
      // A terminal may have been opened, so that is no refusal.
      if (action.do === "open")
        throw Object.assign(error, { remedy: `Host ${host} is silent. ${remedy}` });
      throw new Refusal(`Host ${host} is silent: ${error.message}. ${remedy}`);
    }
  }

  async #shown(terminal: Named, shows: (view: TerminalView) => boolean): Promise<TerminalView> {
    const view = await this.#until(terminal, (seen) => seen !== null && shows(seen));
    if (view !== null) return view;
    throw new Unavailable(
      `terminal ${terminal.id} was opened, but no producer or fold tells of it`,
    );
  }

  /** The terminal once it meets `condition`, or as it is when the wait is over. */
  async #until(
    { host, id }: Named,
    condition: (view: TerminalView | null) => boolean,
  ): Promise<TerminalView | null> {
    const look = (): Promise<TerminalView | null> => this.find(bucketKey(host, id));
    return pollUntil(await look(), look, condition, SHOWN_WAIT_MAX_MS);
  }
}
