/** After this long without a key, the next one begins something new. */
const PAUSE_MS = 3_000;
const LINE_END = /\r$/;

/**
 * Passes keys to a terminal while it is attached. Others are dropped, since they were meant for a
 * screen that may have changed. So is the rest of their line: half a command is another command.
 */
export class Typing {
  /** Null while there is nowhere to send keys. */
  send: ((keys: string) => void) | null = null;
  readonly #onFate: (wasDropped: boolean) => void;
  #dropsUntil = 0;

  constructor(onFate: (wasDropped: boolean) => void) {
    this.#onFate = onFate;
  }

  type(keys: string): void {
    // The emulator's own reports, such as of the focus, begin like this, and are no part of a line.
    if (keys.startsWith("\x1b[") && !keys.startsWith("\x1b[200~")) return void this.send?.(keys);
    const now = performance.now();
    const send = now < this.#dropsUntil ? null : this.send;
    if (send === null) this.#dropsUntil = LINE_END.test(keys) ? 0 : now + PAUSE_MS;
    else send(keys);
    this.#onFate(send === null);
  }
}
