/** After this long without a key, the next one begins something new. */
const PAUSE_MS = 3_000;
const LINE_END = /\r$/;
const SEQUENCE_START = "\x1b[";
/** How the sequence of an arrow, a paste or another such key goes on. */
const KEY_SEQUENCE = /^[\d;]*[A-DFHZ~]/;

/** Whether it is the emulator's own report, such as of the focus, which is no part of a line. */
function isReport(keys: string): boolean {
  return keys.startsWith(SEQUENCE_START) && !KEY_SEQUENCE.test(keys.slice(SEQUENCE_START.length));
}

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
    if (isReport(keys)) return void this.send?.(keys);
    const now = performance.now();
    const send = now < this.#dropsUntil ? null : this.send;
    if (send === null) this.#dropsUntil = LINE_END.test(keys) ? 0 : now + PAUSE_MS;
    else send(keys);
    this.#onFate(send === null);
  }
}
