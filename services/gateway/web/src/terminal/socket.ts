import type { Terminal } from "@xterm/xterm";

const RECONNECT_DELAY_MS = 1_000;
/** Output that the emulator has yet to show. Past it, a fresh drawing of the screen is quicker. */
const UNSHOWN_LENGTH_MAX = 4 * 1024 * 1024;
/** A long paste goes in pieces, well below the gateway's limit however it is escaped. */
const INPUT_PIECE = /[\s\S]{1,16384}/gu;
const ENDED = 1000;
/** A close code is this plus an HTTP status. From 4500 on, the fault may be temporary. */
const REFUSED = { from: 4000, to: 4499 } as const;
/** A full reset, written in order with the output before it. */
const RESET = "\x1bc";

export type Attachment =
  | { readonly is: "connecting" | "attached" | "interrupted" }
  | { readonly is: "ended"; readonly reason: string };

interface Target {
  readonly host: string;
  readonly id: string;
  readonly token: string;
}

/**
 * Joins an emulator to a terminal, again after each outage, and returns a function that leaves.
 */
export function attach(
  emulator: Terminal,
  typing: Typing,
  { host, id, token }: Target,
  onChange: (attachment: Attachment) => void,
): () => void {
  let socket: WebSocket;
  let retry: ReturnType<typeof setTimeout> | undefined;
  let unshownLength = 0;

  function send(message: object): void {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  }
  const sendSize = (): void => send({ type: "resize", cols: emulator.cols, rows: emulator.rows });
  function sendKeys(keys: string): void {
    for (const [data] of keys.matchAll(INPUT_PIECE)) send({ type: "input", data });
  }

  function connect(): void {
    const path = `api/terminals/${host}/${id}/socket?cols=${emulator.cols}&rows=${emulator.rows}`;
    const url = new URL(path, location.href).href.replace(/^http/, "ws");
    let hasDrawn = false;
    socket = new WebSocket(url, ["bestir", `token.${token}`]);
    socket.onopen = sendSize;
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      if (!hasDrawn) onChange({ is: "attached" });
      typing.send = sendKeys;
      unshownLength += data.length;
      emulator.write(hasDrawn ? data : RESET + data, () => {
        unshownLength -= data.length;
      });
      hasDrawn = true;
      if (unshownLength > UNSHOWN_LENGTH_MAX) socket.close();
    };
    socket.onclose = ({ code, reason }) => {
      typing.send = null;
      if (code === ENDED) {
        const how = reason === "sleeping" ? "It was put to sleep." : "The process has exited.";
        return onChange({ is: "ended", reason: how });
      }
      if (code >= REFUSED.from && code <= REFUSED.to) return onChange({ is: "ended", reason });
      onChange({ is: "interrupted" });
      retry = setTimeout(connect, RECONNECT_DELAY_MS);
    };
  }

  onChange({ is: "connecting" });
  connect();
  const resizing = emulator.onResize(sendSize);
  // Another viewer may have given the terminal its own size since.
  emulator.textarea?.addEventListener("focus", sendSize);

  return () => {
    clearTimeout(retry);
    typing.send = null;
    resizing.dispose();
    emulator.textarea?.removeEventListener("focus", sendSize);
    // Closing one that is still opening would be logged as an error.
    Object.assign(socket, { onmessage: null, onclose: null, onopen: () => socket.close() });
    if (socket.readyState === WebSocket.OPEN) socket.close();
  };
}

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
