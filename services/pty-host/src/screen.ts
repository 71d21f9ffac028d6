import { limitCost } from "@bestir/emulator";
import type { TerminalSize } from "@bestir/protocol";
import { SerializeAddon } from "@xterm/addon-serialize";
import xterm from "@xterm/headless";

/** Until a viewer brings its own. */
export const SCREEN_SIZE: TerminalSize = { columns: 120, rows: 40 };
const SCROLLBACK_LINES = 1_000;
/** The emulator lets other terminals have a turn only between two writes, so those are kept short. */
const PIECE = /.{1,256}/gsu;
const HYPERLINK_OSC = 8;

/** What a person would see in a terminal, kept by a real emulator. */
export class Screen {
  readonly #terminal = new xterm.Terminal({
    cols: SCREEN_SIZE.columns,
    rows: SCREEN_SIZE.rows,
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: "off",
  });
  readonly #serializer = new SerializeAddon();

  /** `onReply` gets the emulator's answers to a program's queries, such as for the cursor. */
  constructor(onReply: (data: string) => void) {
    this.#terminal.loadAddon(this.#serializer);
    this.#terminal.onData(onReply);
    limitCost(this.#terminal);
    // Nothing here reads links, and the emulator would go through them all at each scroll.
    this.onOsc(HYPERLINK_OSC, () => {});
  }

  /** Calls `onShown` with each piece of the output, as soon as the screen holds it. */
  write(data: string, onShown: (piece: string) => void): void {
    for (const [piece] of data.matchAll(PIECE)) this.#terminal.write(piece, () => onShown(piece));
  }

  /** Whether the program has asked to be told which text is pasted. */
  get takesPastes(): boolean {
    return this.#terminal.modes.bracketedPasteMode;
  }

  /** Hands on each whole payload, however it was split. The emulator drops one above 10 MB. */
  onOsc(code: number, listener: (payload: string) => void): void {
    this.#terminal.parser.registerOscHandler(code, (payload) => {
      listener(payload);
      return true;
    });
  }

  onFullScreenLeft(listener: () => void): void {
    this.#terminal.buffer.onBufferChange(({ type }) => type === "normal" && listener());
  }

  resize({ columns, rows }: TerminalSize): void {
    this.#terminal.resize(columns, rows);
  }

  /** Escape sequences that draw the screen and its scrollback as shown so far. */
  drawing(): string {
    return this.#serializer.serialize();
  }

  /** The visible text, or the last `lines` lines. Lines that only wrapped are joined again. */
  async text(lines?: number): Promise<string> {
    await new Promise<void>((resolve) => this.#terminal.write("", resolve));
    const buffer = this.#terminal.buffer.active;
    let text = "";
    for (let row = lines === undefined ? buffer.baseY : 0; row < buffer.length; row++) {
      const continued = buffer.getLine(row + 1)?.isWrapped === true;
      const line = buffer.getLine(row)?.translateToString(true) ?? "";
      text += continued ? line : `${line.trimEnd()}\n`;
    }
    const all = text.trimEnd().split("\n");
    return (lines === undefined ? all : all.slice(-lines)).join("\n");
  }

  dispose(): void {
    this.#terminal.dispose();
  }
}
