import { endOf } from "@bestir/core";
import {
  type PtyEvent,
  SETTLE_WAIT_MAX_MS,
  type ShellStatus,
  type TerminalInfo,
} from "@bestir/protocol";
import { pause, Reconciler, SerialQueues } from "@bestir/runtime";
import { Feed } from "./feed.ts";
import { type ProducerParts, TerminalWatch } from "./terminal-watch.ts";

const SETTLE_POLL_MS = 20;

/** Keeps a feed for each terminal that pty-host has, and a watch on each that is running. */
export class Watches {
  readonly looks: Reconciler;
  readonly flushes: Reconciler;
  readonly #feeds = new Map<string, Feed>();
  readonly #watches = new Map<string, TerminalWatch>();
  readonly #publishing = new SerialQueues();
  readonly #parts: ProducerParts;
  readonly #stopListening: () => void;

  constructor(parts: ProducerParts) {
    const { context, pty } = parts;
    this.#parts = parts;
    this.looks = new Reconciler(async (id) => this.#watches.get(id)?.look() ?? null, context.log);
    this.flushes = new Reconciler((id) => this.#flush(id).then(() => null), context.log);
    for (const terminal of pty.terminals.values()) this.#follow(terminal);
    this.#stopListening = pty.listen((event) => this.#onEvent(event));
  }

  /** A terminal that this host does not have was released while no producer was there to say so. */
  sendSnapshot(id: string): void {
    if (this.#parts.pty.terminals.has(id)) this.#feeds.get(id)?.askForSnapshot();
    else this.#feedOf(id).end("closed");
  }

  /** Afterwards, the frames that say which agent is alive in the terminal are on the bus. */
  async settle(id: string): Promise<void> {
    const { signal } = this.#parts.context;
    const deadline = performance.now() + SETTLE_WAIT_MAX_MS;
    // The reply comes behind every mark that pty-host has sent so far.
    await this.#parts.pty.call("shell", { terminal: id });
    this.looks.touch(id);
    while (this.#watches.get(id)?.hasSettled === false && performance.now() < deadline) {
      signal.throwIfAborted();
      await pause(SETTLE_POLL_MS, signal);
    }
    await this.#flush(id);
  }

  async stop(): Promise<void> {
    this.#stopListening();
    for (const id of this.#watches.keys()) this.#unwatch(id);
    await Promise.all([this.looks.stop(), this.flushes.stop()]);
  }

  #onEvent(event: PtyEvent): void {
    if (event.event === "changed") this.#follow(event.terminal);
    if (event.event === "released") this.#feedOf(event.terminal).end("closed");
    if (event.event !== "shell") return;
    const terminal = this.#parts.pty.terminals.get(event.terminal);
    if (terminal?.exit !== null || terminal.ending !== undefined) return;
    const watch = this.#watches.get(terminal.id) ?? this.#watch(terminal, event.status);
    watch.onShell(event.status, event.replayed);
  }

  /** A plain terminal's watch begins with the first word of its shell, which follows at once. */
  #follow(terminal: TerminalInfo): void {
    const { id, shell, ending, cwd } = terminal;
    const end = endOf(terminal);
    // What a dying terminal shows is not the user's doing, so what was last seen stands.
    if (end !== null || ending !== undefined) this.#unwatch(id);
    else if (shell === undefined && !this.#watches.has(id)) this.#watch(terminal, null);
    // Only its release closes a terminal, so that the fold never forgets one that pty-host has.
    if (end !== null && end !== "closed") this.#feedOf(id).end(end, cwd);
  }

  #watch(terminal: TerminalInfo, shell: ShellStatus | null): TerminalWatch {
    const { id } = terminal;
    const feed = this.#newFeed(id, shell?.cwd ?? terminal.cwd);
    const lookSoon = (): void => this.looks.touch(id);
    const watch = new TerminalWatch({ ...this.#parts, feed, lookSoon }, terminal, shell);
    this.#watches.set(id, watch);
    return watch;
  }

  #unwatch(id: string): void {
    this.#watches.get(id)?.stop();
    this.#watches.delete(id);
  }

  #feedOf(id: string): Feed {
    return this.#feeds.get(id) ?? this.#newFeed(id);
  }

  #newFeed(id: string, cwd?: string): Feed {
    const feed = new Feed(() => this.flushes.touch(id), cwd);
    this.#feeds.set(id, feed);
    return feed;
  }

  #flush(id: string): Promise<void> {
    return this.#publishing.run(id, async () => {
      const feed = this.#feeds.get(id);
      const isLast = feed?.endedAs === "closed";
      await feed?.flush((frame) => this.#parts.publish(id, frame));
      if (isLast && this.#feeds.get(id) === feed) this.#feeds.delete(id);
    });
  }
}
