import { hasSettled } from "@bestir/core";
import { type PtyClient, watchFolder } from "@bestir/machine";
import type {
  AgentInfo,
  Foreground,
  ShellStatus,
  TerminalEvent,
  TerminalFrame,
  TerminalInfo,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { type AgentReader, type AgentReading, sessionAgent } from "./agent-reading.ts";
import type { Feed } from "./feed.ts";
import type { FileChanges } from "./file-changes.ts";
import { type CheckoutSensors, type CheckoutWatch, followCheckout } from "./sensors/checkout.ts";
import type { ForegroundSensor, ForegroundWatch } from "./sensors/foreground.ts";
import { folderOtherThan } from "./sensors/process-table.ts";
import type { Stop } from "./sensors/shared-watch.ts";
import { ShellAgent } from "./shell-agent.ts";

/** Looks come this close together just after a change, and further apart the longer it is quiet. */
const LOOK_INTERVAL_MIN_MS = 25;

/** One of each serves all of a producer's terminals. */
interface Sensors extends CheckoutSensors {
  readonly foreground: ForegroundSensor;
  readonly files: FileChanges;
}

export interface ProducerParts {
  readonly context: ServiceContext;
  readonly pty: PtyClient;
  readonly sensors: Sensors;
  publish(terminal: string, frame: TerminalFrame): Promise<void>;
}

interface WatchParts extends ProducerParts {
  readonly feed: Feed;
  /** Asks for a call of `look`. */
  lookSoon(): void;
}

/** The sensors of one running terminal, joined to its feed. */
export class TerminalWatch {
  readonly #parts: WatchParts;
  readonly #terminal: TerminalInfo;
  readonly #reader: AgentReader;
  readonly #shellAgent: ShellAgent | null;
  readonly #checkout: CheckoutWatch;
  readonly #foregroundWatch: ForegroundWatch;
  readonly #stopFolderWatch: Stop | undefined;
  /** Undefined until it has first been read. */
  #foreground: Foreground | null | undefined;
  #reading: AgentReading = { agent: "unknown", pollMs: null };
  /** Where the shell has moved to since its last mark. */
  #unmarkedFolder: string | null = null;
  /** Where the shell's own process was last known to be. Another program's mark can differ. */
  #processFolder: string;
  #changedAt = performance.now();
  #lookedAt = 0;
  #stopped = false;

  /** `shell` is null unless it is a plain terminal. */
  constructor(parts: WatchParts, terminal: TerminalInfo, shell: ShellStatus | null) {
    const { context, pty, sensors, feed } = parts;
    const screen = async (): Promise<string> =>
      (await pty.call("screen", { terminal: terminal.id })).text;
    this.#parts = parts;
    this.#terminal = terminal;
    this.#processFolder = shell?.cwd ?? terminal.cwd;
    const shellParts = { terminal, hostEnv: context.env, sensor: sensors.foreground, screen };
    this.#shellAgent = shell && new ShellAgent(shellParts, shell);
    this.#reader =
      this.#shellAgent?.read.bind(this.#shellAgent) ?? sessionAgent(context.home, terminal, screen);
    this.#checkout = followCheckout(sensors, this.#processFolder, (events) => feed.observe(events));
    this.#foregroundWatch = sensors.foreground.watch(
      terminal.pid,
      (foreground) => this.#onForeground(foreground),
      () => this.#isAtRest,
    );
    // A session's hooks write to its folder.
    const folder = context.home.terminal(terminal.id);
    if (shell === null) this.#stopFolderWatch = watchFolder(folder, () => this.#noteChange());
  }

  /** Whether ending the terminal now would leave the right restore target. */
  get hasSettled(): boolean {
    if (this.#stopped || this.#shellAgent === null) return true;
    const { agent, expecting = false } = this.#reading;
    const quietMs = performance.now() - this.#changedAt;
    const reading = { shell: this.#shellAgent.shell, agent, expecting, quietMs };
    return this.#lookedAt >= this.#changedAt && hasSettled(reading);
  }

  onShell(shell: ShellStatus, retained: boolean): void {
    const atPrompt = shell.phase === "prompt";
    if (atPrompt || shell.cwd !== this.#shellAgent?.shell.cwd) this.#unmarkedFolder = null;
    if (atPrompt) this.#processFolder = shell.cwd;
    const command = this.#shellAgent?.update(shell);
    // The line that a wake types repeats an earlier launch, and is no choice of a person's.
    const replayed = retained || shell.resuming;
    if (command) this.#parts.feed.observe([{ kind: "commandRun", command, replayed }]);
    this.#observeFolder();
    this.#foregroundWatch.poke();
    this.#noteChange();
  }

  /** Looks for the agent. Returns how soon to look again. */
  async look(): Promise<number | null> {
    if (this.#foreground === undefined) return null;
    const { feed, pty } = this.#parts;
    const beganAt = performance.now();
    try {
      const reading = await this.#reader(this.#foreground);
      if (reading.agent === "unknown" || !reading.agent.value?.cwd) await this.#readFolder();
      // If the agent has gone because its terminal is being ended, pty-host has announced that
      // before it answers this, and the watch has stopped.
      if (identityIn(reading) !== identityIn(this.#reading)) {
        await pty.call("shell", { terminal: this.#terminal.id });
      }
      if (this.#stopped) return null;
      this.#lookedAt = beganAt;
      this.#take(reading);
    } finally {
      feed.open();
    }
    const { pollMs } = this.#reading;
    const easedMs = Math.max((performance.now() - this.#changedAt) / 2, LOOK_INTERVAL_MIN_MS);
    return pollMs === null ? null : Math.min(easedMs, pollMs);
  }

  stop(): void {
    this.#stopped = true;
    this.#checkout.stop();
    this.#foregroundWatch.stop();
    this.#stopFolderWatch?.();
    this.#parts.sensors.files.forget(this.#parts.lookSoon);
  }

  get #agent(): AgentInfo | null {
    const { agent } = this.#reading;
    return agent === "unknown" ? null : agent.value;
  }

  /** Whether the foreground cannot change without a mark or a change of agent. */
  get #isAtRest(): boolean {
    const shell = this.#shellAgent?.shell;
    return shell === undefined || shell.phase === "prompt" || this.#agent !== null;
  }

  /** A shell that has no hooks, or has lost them to `exec`, moves without a mark. */
  async #readFolder(): Promise<void> {
    const shell = this.#shellAgent?.shell;
    if (shell === undefined || shell.phase === "prompt") return;
    const moved = await folderOtherThan(this.#processFolder, this.#terminal.pid);
    if (moved === null) return;
    const unmarked = await folderOtherThan(shell.cwd, this.#terminal.pid);
    // A mark that came meanwhile is the later word, and brings another look.
    if (shell !== this.#shellAgent?.shell) return;
    this.#processFolder = unmarked ?? shell.cwd;
    this.#unmarkedFolder = unmarked;
  }

  #take(reading: AgentReading): void {
    const { feed, sensors, lookSoon } = this.#parts;
    const changed = identityIn(reading) !== identityIn(this.#reading);
    const wasAsking = this.#agent?.state === "awaiting_user";
    this.#reading = reading;
    const { agent, command, statusPath } = reading;
    const told: TerminalEvent[] = command ? [{ kind: "commandRun", command, replayed: true }] : [];
    feed.observe([...told, { kind: "agent", agent }, this.#foregroundEvent()]);
    this.#observeFolder();
    if (statusPath !== undefined) sensors.files.follow(statusPath, lookSoon);
    if (changed && this.#agent === null) this.#foregroundWatch.poke();
    // The state can change a moment before the dialog is drawn.
    if (changed || (!wasAsking && this.#agent?.state === "awaiting_user")) this.#noteChange();
  }

  #onForeground(foreground: Foreground | null): void {
    this.#foreground = foreground;
    const shell = this.#shellAgent?.shell;
    // What a program has marked holds only until the shell is back.
    if (shell && foreground?.pid === this.#terminal.pid) {
      this.#processFolder = this.#unmarkedFolder ?? shell.cwd;
    }
    this.#parts.feed.observe([this.#foregroundEvent()]);
    this.#noteChange();
  }

  #foregroundEvent(): TerminalEvent {
    const dialog = this.#reading.startupDialog;
    const foreground = this.#foreground ? { ...this.#foreground, ...(dialog && { dialog }) } : null;
    return { kind: "foreground", foreground };
  }

  /** After `cd x && claude` the shell names its new folder only when the agent has quit. */
  #observeFolder(): void {
    const shell = this.#shellAgent?.shell;
    if (shell === undefined) return;
    const own = this.#unmarkedFolder ?? shell.cwd;
    const cwd = (shell.phase !== "prompt" && this.#agent?.cwd) || own;
    this.#parts.feed.observe([{ kind: "cwd", cwd }]);
    this.#checkout.moveTo(cwd);
  }

  #noteChange(): void {
    this.#changedAt = performance.now();
    this.#parts.lookSoon();
  }
}

function identityIn({ agent }: AgentReading): string | undefined {
  return agent === "unknown" ? agent : agent.value?.sessionId;
}
