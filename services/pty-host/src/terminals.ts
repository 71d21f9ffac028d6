import { rm } from "node:fs/promises";
import { endedByShutdown } from "@bestir/core";
import {
  endProcessTree,
  type Home,
  identify,
  listSubfolders,
  TERMINAL_VARIABLE,
} from "@bestir/machine";
import {
  type Fence,
  FORMAT_VERSION,
  messageOf,
  type ProcessExit,
  type PtyEvent,
  type PtyOperations,
  Refusal,
  type RequestOf,
  type TerminalInfo,
  Unavailable,
} from "@bestir/protocol";
import type { Logger } from "@bestir/runtime";
import { Fences } from "./fences.ts";
import { LiveTerminal } from "./live-terminal.ts";
import { Mailbox } from "./mailbox.ts";
import { readRecord, type TerminalRecord, writeRecord } from "./record.ts";
import { SCREEN_SIZE } from "./screen.ts";
import { ShellTap } from "./shell-tap.ts";

/** How much of an exited terminal's text is kept. */
const FINAL_TEXT_LINES = 200;
const SAVE_RETRY_MS = 2_000;

type Manner = Omit<RequestOf<PtyOperations["end"]>, "fence" | "terminal">;

interface Slot {
  record: TerminalRecord;
  live: LiveTerminal | null;
  /** Of a plain terminal, while it runs. */
  tap?: ShellTap;
  /** Settles once the exit is on disk and announced. */
  gone: Promise<void>;
}

/** The terminals of one host, from launch to release. */
export class Terminals {
  readonly #slots = new Map<string, Slot>();
  readonly fences: Fences = new Fences();
  readonly #listeners = new Set<(event: PtyEvent) => void>();
  readonly #home: Home;
  readonly #log: Logger;
  /** The terminals whose latest record could not be written. */
  readonly #unsaved = new Set<string>();
  #saveTimer: NodeJS.Timeout | null = null;
  #closing = false;

  constructor(home: Home, log: Logger) {
    this.#home = home;
    this.#log = log;
  }

  /** Takes over from a pty-host that died. What it left running is ended, lest it run twice. */
  async recover(): Promise<void> {
    const recoverOne = async (id: string): Promise<void> => {
      const folder = this.#home.terminal(id);
      let record = await readRecord(folder);
      if (record === null) return;
      if (record.exit === null) {
        await endProcessTree(markOf(id), record.process, false);
        record = { ...record, exit: { code: null, signal: null } };
        await writeRecord(folder, record);
      }
      this.#slots.set(id, { record, live: null, gone: Promise.resolve() });
      this.fences.recall(record.fence);
    };
    await Promise.all((await listSubfolders(this.#home.terminals)).map(recoverOne));
  }

  list(): TerminalInfo[] {
    return [...this.#slots.values()].map(infoOf);
  }

  /** Hands back the way to stop listening. */
  listen(listener: (event: PtyEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async launch(request: RequestOf<PtyOperations["launch"]>): Promise<TerminalInfo> {
    const { fence, terminal: id, session, cwd, command, shell, firstLine } = request;
    if (this.#closing) throw new Unavailable("pty-host is shutting down");
    const earlier = this.#slots.get(id)?.record;
    const comesBack =
      shell !== undefined && earlier?.shell !== undefined && earlier.fence.id === fence.id;
    if (earlier && !comesBack) throw new Refusal(`Terminal ${id} has been launched already.`);
    this.#refuseIfRunning(fence);

    // The record goes first: after a crash, a launch that left none certainly ran nothing.
    const folder = this.#home.terminal(id);
    const record: TerminalRecord = {
      ...earlier,
      ending: undefined,
      exitedAt: undefined,
      v: FORMAT_VERSION,
      id,
      fence,
      session,
      cwd,
      startedAt: Date.now(),
      process: null,
      exit: null,
      text: "",
      shell,
    };
    await writeRecord(folder, record);
    const slot: Slot = { record, live: null, gone: Promise.resolve() };
    const mailbox = await Mailbox.open(folder);
    try {
      slot.live = new LiveTerminal(id, cwd, command, mailbox, () => this.#announce(slot));
    } catch (error) {
      await mailbox.close();
      if (earlier) await this.#save(earlier);
      else await rm(folder, { recursive: true, force: true });
      throw new Refusal(`No terminal could be opened (${messageOf(error)}).`);
    }

    const { live } = slot;
    if (shell !== undefined) {
      slot.tap = new ShellTap(live, { shell, cwd, firstLine }, () => this.#announceShell(slot));
    }
    record.process = { pid: live.pid, born: (await identify(live.pid))?.born ?? "" };
    const saved = this.#save(record);
    slot.gone = Promise.all([live.exited, saved]).then(([exit]) => this.#retire(slot, live, exit));
    this.#slots.set(id, slot);
    this.#announce(slot);
    this.#announceShell(slot);
    this.#log.info({ terminal: id, session: session?.id, child: live.pid }, "launched");
    return infoOf(slot);
  }

  running(id: string, fence?: Fence): LiveTerminal {
    const { live } = this.#slot(id, fence);
    if (live === null) throw new Refusal(`The process in terminal ${id} has exited.`);
    return live;
  }

  shell(id: string): ShellTap | null {
    return this.#slots.get(id)?.tap ?? null;
  }

  async text(id: string, lines: number | undefined): Promise<string> {
    const { live, record } = this.#slot(id);
    if (live !== null) return live.screen.text(lines);
    return record.text
      .split("\n")
      .slice(-(lines ?? SCREEN_SIZE.rows))
      .join("\n");
  }

  async end(id: string, fence: Fence, { force, orphans = true, ending }: Manner): Promise<void> {
    const slot = this.#slot(id, fence);
    const isNoted = ending !== undefined && slot.record.shell !== undefined;
    if (isNoted) {
      slot.record = { ...slot.record, ending };
      this.#announce(slot);
      await this.#save(slot.record);
    }
    await endProcessTree(orphans ? markOf(id) : null, slot.record.process, force);
    await slot.gone;
    // At a shutdown the shell is signalled too, and its exit may have been saved in between.
    if (isNoted) await this.#save(slot.record);
  }

  /** Ends what a session's past processes left running, which all have its credential. */
  async sweep(fence: Fence, credential: string): Promise<void> {
    this.#refuseIfRunning(fence);
    await endProcessTree(`BESTIR_CREDENTIAL=${credential}`, null, false);
  }

  /** Also removes what a launch that never happened left in its folder. */
  async release(id: string, fence: Fence): Promise<void> {
    if (this.#slots.has(id) && this.#slot(id, fence).live !== null) {
      throw new Refusal(`Terminal ${id} is still running.`);
    }
    await rm(this.#home.terminal(id), { recursive: true, force: true });
    if (this.#slots.delete(id)) this.#emit({ event: "released", terminal: id });
  }

  async shutDown(): Promise<void> {
    this.#closing = true;
    const now = Date.now();
    // Launches that are under way finish first.
    await this.fences.drain();
    const lost = [...this.#slots.values()].filter(
      (slot) => slot.live !== null || endedByShutdown(infoOf(slot), now),
    );
    await Promise.all(
      lost.map(({ record }) => this.end(record.id, record.fence, { force: false, ending: "lost" })),
    );
    await this.#saveAgain();
  }

  async #retire(slot: Slot, live: LiveTerminal, exit: ProcessExit): Promise<void> {
    slot.tap = undefined;
    const text = await live.screen.text(FINAL_TEXT_LINES);
    const exitedAt = slot.record.shell === undefined ? undefined : Date.now();
    const record = { ...slot.record, exit, exitedAt, text };
    await this.#save(record);
    slot.record = { ...record, ending: slot.record.ending };
    slot.live = null;
    this.#announce(slot);
    this.#log.info({ terminal: record.id, ...exit }, "exited");
    await live.dispose();
  }

  /** Never rejects, and tries again later if it cannot write. A full disk must not take down what is running. */
  async #save(record: TerminalRecord): Promise<void> {
    const { id } = record;
    try {
      await writeRecord(this.#home.terminal(id), record);
      this.#unsaved.delete(id);
    } catch (error) {
      if (!this.#unsaved.has(id)) {
        this.#log.error({ terminal: id, cause: messageOf(error) }, "record not saved");
      }
      this.#unsaved.add(id);
      this.#saveTimer ??= setTimeout(() => void this.#saveAgain(), SAVE_RETRY_MS).unref();
    }
  }

  /** An exit that is only in memory would end with this process, and read as a loss. */
  async #saveAgain(): Promise<void> {
    this.#saveTimer = null;
    for (const id of [...this.#unsaved]) {
      // In turn with a release, which must not find its folder made again.
      await this.fences.turns.run(this.#slots.get(id)?.record.fence.id ?? id, async () => {
        const record = this.#slots.get(id)?.record;
        if (record === undefined) this.#unsaved.delete(id);
        else await this.#save(record);
      });
    }
  }

  #refuseIfRunning({ id }: Fence): void {
    if ([...this.#slots.values()].some((s) => s.live !== null && s.record.fence.id === id)) {
      throw new Refusal(`${id} has a process already.`);
    }
  }

  #slot(id: string, fence?: Fence): Slot {
    const slot = this.#slots.get(id);
    if (slot === undefined) throw new Refusal(`There is no terminal ${id}.`);
    if (fence !== undefined && fence.id !== slot.record.fence.id) {
      throw new Refusal(`Terminal ${id} does not belong to ${fence.id}.`);
    }
    return slot;
  }

  #announce(slot: Slot): void {
    if (this.#slots.get(slot.record.id) === slot) {
      this.#emit({ event: "changed", terminal: infoOf(slot) });
    }
  }

  #announceShell(slot: Slot): void {
    const terminal = slot.record.id;
    if (this.#slots.get(terminal) === slot && slot.tap !== undefined) {
      this.#emit({ event: "shell", terminal, status: slot.tap.status, replayed: false });
    }
  }

  #emit(event: PtyEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}

function markOf(terminal: string): string {
  return `${TERMINAL_VARIABLE}=${terminal}`;
}

function infoOf({ record, live }: Slot): TerminalInfo {
  const { id, session, cwd, startedAt, exit, shell, ending, exitedAt } = record;
  const pid = record.process?.pid ?? 0;
  const viewers = live?.viewers ?? 0;
  const typing = shell === undefined && live?.typing;
  return { id, session, cwd, pid, startedAt, viewers, exit, shell, ending, exitedAt, ...typing };
}
