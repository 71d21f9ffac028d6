import {
  COMMAND_OSC,
  CWD_OSC,
  decodeCommand,
  decodeCwd,
  hookedKindOf,
  PROMPT_MARK,
} from "@bestir/machine/shell";
import { Refusal, type ShellStatus, TYPED_LINE_LENGTH_MAX } from "@bestir/protocol";
import { draftLengthAfter, holdsEnter, holdsKeys } from "./draft.ts";
import type { LiveTerminal } from "./live-terminal.ts";

/** A program can print marks without end. Past this many in a window, only the last is told. */
const CHANGES_PER_WINDOW_MAX = 32;
const CHANGE_WINDOW_MS = 100;
/** A shell that has not prompted by then is given no first line. */
const FIRST_PROMPT_WAIT_MS = 60_000;

interface ShellStart {
  readonly shell: string;
  readonly cwd: string;
  readonly firstLine: string | undefined;
}

/** Follows a plain terminal's shell by its marks, and is the one way that Bestir types into it. */
export class ShellTap {
  readonly #terminal: LiveTerminal;
  readonly #onChange: () => void;
  readonly #isHooked: boolean;
  #status: ShellStatus;
  #firstLine: string | undefined;
  #draftLength = 0;
  /** Lines that were entered before the first prompt, and have not run to their end. */
  #earlyLines = 0;
  #changesInWindow = 0;

  constructor(terminal: LiveTerminal, { shell, cwd, firstLine }: ShellStart, onChange: () => void) {
    this.#terminal = terminal;
    this.#onChange = onChange;
    this.#isHooked = hookedKindOf(shell) !== undefined;
    this.#firstLine = firstLine;
    this.#status = { phase: "starting", cwd, command: null, resuming: firstLine !== undefined };
    setTimeout(() => this.#giveUpFirstLine(), FIRST_PROMPT_WAIT_MS).unref();
    terminal.screen.onOsc(CWD_OSC, (payload) => this.#hearFolder(decodeCwd(payload)));
    terminal.screen.onOsc(COMMAND_OSC, (payload) => {
      if (payload === PROMPT_MARK) this.#hearPrompt();
      else this.#hearCommand(decodeCommand(payload));
    });
    // What was typed into a pager or an editor went with it.
    terminal.screen.onFullScreenLeft(() => {
      this.#draftLength = 0;
    });
  }

  get status(): ShellStatus {
    return this.#status;
  }

  /** Takes note of a viewer's input. */
  hearKeys(input: string): void {
    if (!holdsKeys(input)) return;
    this.#draftLength = draftLengthAfter(this.#draftLength, input);
    this.#giveUpFirstLine();
    if (holdsEnter(input)) this.#hearEnter();
  }

  type(text: string, force: boolean): void {
    if (!force && this.#draftLength > 0) {
      throw new Refusal(
        "A person has left a half-typed line there. Attach to finish or clear it, or add --force.",
      );
    }
    if (!force && this.#firstLine !== undefined) {
      throw new Refusal("It is about to resume its agent. Try again in a moment, or add --force.");
    }
    this.#giveUpFirstLine();
    this.#draftLength = 0;
    this.#terminal.write(`${this.#shouldPaste(text) ? `\x1b[200~${text}\x1b[201~` : text}\r`);
    this.#hearEnter();
  }

  /** An agent takes a burst of keys for a paste, Enter included, and a shell completes at a tab. */
  #shouldPaste(text: string): boolean {
    const isText = /^[\P{Cc}\n\t]+$/u.test(text);
    const needsIt = this.#status.phase === "running" || /[\n\t]/.test(text);
    return this.#terminal.screen.takesPastes && isText && needsIt;
  }

  #giveUpFirstLine(): void {
    if (this.#firstLine === undefined) return;
    this.#firstLine = undefined;
    this.#change({ resuming: false });
  }

  #hearEnter(): void {
    if (this.#isHooked && this.#status.phase === "starting") this.#earlyLines++;
    this.#change(this.#status.phase === "prompt" ? { phase: "entered" } : {});
  }

  /** A null folder is another machine's, or malformed. */
  #hearFolder(cwd: string | null): void {
    if (cwd !== null && cwd !== this.#status.cwd) this.#change({ cwd });
  }

  #hearPrompt(): void {
    const { phase, resuming, command } = this.#status;
    if (phase !== "starting" && this.#earlyLines > 0) this.#earlyLines--;
    this.#change({ phase: "prompt", resuming: resuming && command === null });
    const line = this.#firstLine;
    this.#firstLine = undefined;
    if (line !== undefined) this.type(line, true);
  }

  #hearCommand(line: string | null): void {
    if (line === null) return;
    const number = (this.#status.command?.number ?? 0) + 1;
    const command = { line: line.slice(0, TYPED_LINE_LENGTH_MAX), number };
    this.#change({ phase: "running", command });
  }

  #change(change: Partial<ShellStatus>): void {
    const status = { ...this.#status, ...change };
    const markedLines = status.phase === "running" ? 1 : 0;
    this.#status = { ...status, typedAhead: this.#earlyLines > markedLines };
    if (this.#changesInWindow === 0) setTimeout(() => this.#endWindow(), CHANGE_WINDOW_MS).unref();
    if (++this.#changesInWindow <= CHANGES_PER_WINDOW_MAX) this.#onChange();
  }

  #endWindow(): void {
    if (this.#changesInWindow > CHANGES_PER_WINDOW_MAX) this.#onChange();
    this.#changesInWindow = 0;
  }
}
