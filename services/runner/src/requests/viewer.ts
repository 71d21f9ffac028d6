import { EventEmitter, once } from "node:events";
import { type Attachment, attachHere, type PtyClient } from "@bestir/machine";
import {
  type AttachEnd,
  type TerminalInfo,
  type TerminalSize,
  VIEWER_WAIT_MS,
  type ViewerAction,
} from "@bestir/protocol";

/** A viewer that has asked nothing for this long has gone, and no longer counts as a person. */
const SILENCE_MAX_MS = 15_000;
/** How far a viewer may fall behind. */
const BACKLOG_LENGTH_MAX = 8 * 1024 * 1024;
/** JSON spends up to six bytes on a character, and the reply must fit a bus message. */
const OUTPUT_LENGTH_MAX = 128 * 1024;

interface Reply {
  readonly output: string;
  readonly end: AttachEnd | null;
}

/** Attaches to a terminal for a viewer on another host, and buffers output until that viewer has read it. */
export class Viewer {
  readonly #news = new EventEmitter();
  readonly #attachment: Promise<Attachment>;
  readonly #silence: NodeJS.Timeout;
  #backlog = "";
  /** How many characters came before the backlog. */
  #delivered = 0;
  #inputs = 0;
  #end: AttachEnd | null = null;

  /** `onGone` is called once nothing more will be asked. */
  constructor(
    pty: PtyClient,
    terminal: TerminalInfo,
    size: TerminalSize | null,
    onGone: () => void,
  ) {
    this.#attachment = attachHere(pty, terminal, { size, onOutput: (data) => this.#keep(data) });
    this.#attachment
      .then(({ ended }) => ended)
      .then(
        (how) => this.#stop(how),
        () => pty.close(),
      );
    this.#silence = setTimeout(() => {
      this.leave();
      onGone();
    }, SILENCE_MAX_MS).unref();
  }

  async attached(): Promise<void> {
    await this.#attachment;
  }

  async act(action: ViewerAction): Promise<Reply> {
    this.#silence.refresh();
    const attachment = await this.#attachment;
    if (action.do === "read") return this.#read(action.after);
    if (action.do === "detach") this.leave();
    if (action.do === "resize") await attachment.resize(action.size);
    if (action.do === "input" && action.after === this.#inputs) {
      this.#inputs++;
      await attachment.input(Buffer.from(action.data, "base64"));
    }
    return { output: "", end: null };
  }

  leave(): void {
    this.#stop("detached");
  }

  async #read(after: number): Promise<Reply> {
    this.#backlog = this.#backlog.slice(Math.max(after - this.#delivered, 0));
    this.#delivered = Math.max(after, this.#delivered);
    if (this.#backlog === "" && this.#end === null) {
      await once(this.#news, "news", { signal: AbortSignal.timeout(VIEWER_WAIT_MS) }).catch(
        () => {},
      );
    }
    // Half of a surrogate pair would be shown as a wrong character.
    const output = this.#backlog.slice(0, OUTPUT_LENGTH_MAX).replace(/[\ud800-\udbff]$/, "");
    return { output, end: output === this.#backlog ? this.#end : null };
  }

  #keep(data: string): void {
    if (this.#backlog.length > BACKLOG_LENGTH_MAX) this.#stop("behind");
    if (this.#end === null) this.#backlog += data;
    this.#news.emit("news");
  }

  #stop(how: AttachEnd): void {
    this.#end ??= how;
    this.#news.emit("news");
    this.#attachment.then(
      (attachment) => attachment.detach(),
      () => {},
    );
  }
}
