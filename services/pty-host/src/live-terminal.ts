import { TERMINAL_VARIABLE } from "@bestir/machine";
import type { Command, ProcessExit, TerminalSize } from "@bestir/protocol";
import type { IPty } from "node-pty";
import { draftLengthAfter } from "./draft.ts";
import { InputQueue } from "./input-queue.ts";
import type { Mailbox } from "./mailbox.ts";
import { openPty, writeToPty } from "./pty.ts";
import { Screen } from "./screen.ts";

/** Output that the emulator has yet to show. Above this the program waits, as at a slow terminal. */
const UNSHOWN_LENGTH_MAX = 128 * 1024;

/** Steady typing is announced no more often than this. */
const KEY_NEWS_INTERVAL_MS = 5_000;

/** Takes a piece of output. Returns false to be sent no more. */
export type Viewer = (data: string) => boolean;

/** One running process, with its PTY, its screen and whoever is watching. */
export class LiveTerminal {
  readonly mailbox: Mailbox;
  readonly screen: Screen;
  readonly exited: Promise<ProcessExit>;
  readonly #pty: IPty;
  readonly #input = new InputQueue((bytes) => writeToPty(this.#pty, bytes));
  readonly #viewers = new Set<Viewer>();
  readonly #onViewersChanged: () => void;
  #unshownLength = 0;
  /** The pieces that the emulator has shown in its current turn. They go to viewers as one. */
  #unsent = "";
  #open = true;
  #draftLength = 0;
  #keyAt: number | undefined;

  constructor(
    id: string,
    cwd: string,
    command: Command,
    mailbox: Mailbox,
    onViewersChanged: () => void,
  ) {
    this.mailbox = mailbox;
    this.#onViewersChanged = onViewersChanged;
    // A viewer's own terminal answers queries. A second answer would arrive as typing.
    this.screen = new Screen((reply) => {
      if (this.#viewers.size === 0) this.#input.addReply(reply);
    });
    const env = { ...command.env, [TERMINAL_VARIABLE]: id, BESTIR_MAILBOX: mailbox.folder };
    this.#pty = openPty({ ...command, env }, cwd, (data) => this.#show(data));
    this.exited = new Promise((resolve) => {
      this.#pty.onExit(({ exitCode, signal }) => {
        this.#open = false;
        resolve(signal ? { code: null, signal } : { code: exitCode, signal: null });
      });
    });
  }

  get pid(): number {
    return this.#pty.pid;
  }

  get viewers(): number {
    return this.#viewers.size;
  }

  write(data: string | Buffer): void {
    this.#input.addInput(data);
  }

  /** What a person has been doing at the keyboard. */
  get typing(): { hasDraft: boolean; keyAt: number | undefined } {
    return { hasDraft: this.#draftLength > 0, keyAt: this.#keyAt };
  }

  /** Takes note of a person's keys, which are written apart from this. */
  hearKeys(keys: string): void {
    const { hasDraft, keyAt = 0 } = this.typing;
    this.#draftLength = draftLengthAfter(this.#draftLength, keys);
    if (hasDraft === this.typing.hasDraft && Date.now() - keyAt < KEY_NEWS_INTERVAL_MS) return;
    this.#keyAt = Date.now();
    this.#onViewersChanged();
  }

  resize(size: TerminalSize): void {
    if (!this.#open || (size.columns === this.#pty.cols && size.rows === this.#pty.rows)) return;
    this.#pty.resize(size.columns, size.rows);
    this.screen.resize(size);
  }

  /** Sends the screen as it is, then all later output. Hands back the way to leave. */
  attach(viewer: Viewer): () => void {
    if (viewer(this.screen.drawing())) {
      this.#viewers.add(viewer);
      this.#onViewersChanged();
    }
    return () => this.#detach(viewer);
  }

  async dispose(): Promise<void> {
    this.#viewers.clear();
    this.screen.dispose();
    await this.mailbox.close();
  }

  /** Viewers get output once the emulator has shown it, so a drawing and the rest meet exactly. */
  #show(data: string): void {
    this.#unshownLength += data.length;
    if (this.#unshownLength > UNSHOWN_LENGTH_MAX) this.#pty.pause();
    this.screen.write(data, (piece) => {
      this.#unshownLength -= piece.length;
      if (this.#unshownLength <= UNSHOWN_LENGTH_MAX / 2) this.#pty.resume();
      if (this.#unsent === "") queueMicrotask(() => this.#sendToViewers());
      this.#unsent += piece;
    });
  }

  #sendToViewers(): void {
    const data = this.#unsent;
    this.#unsent = "";
    for (const viewer of this.#viewers) if (!viewer(data)) this.#detach(viewer);
  }

  #detach(viewer: Viewer): void {
    if (this.#viewers.delete(viewer)) this.#onViewersChanged();
  }
}
