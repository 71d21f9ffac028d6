// The terminal of an agent that has none: the conversation as it goes, above a line to type on.
import {
  clearScreenDown,
  createInterface,
  cursorTo,
  type Interface,
  moveCursor,
} from "node:readline";
import { styleText } from "node:util";
import { excerpt, plainText, visibleText } from "@bestir/core";

const TEXT_LENGTH_MAX = 4_000;
const STYLES = {
  prompt: "cyan",
  reply: "green",
  tool: "yellow",
  result: "dim",
  asks: "magenta",
  note: "dim",
  error: "red",
} as const;
const INDENT = 7;

export interface Keys {
  line(text: string): void;
  interrupt(): void;
  quit(): void;
}

export class Screen {
  #editor: Interface | null = null;

  get hasDraft(): boolean {
    return !!this.#editor?.line;
  }

  listen({ line, interrupt, quit }: Keys): void {
    this.show("note", "Type a line to talk to it. Ctrl-C cancels its turn, and Ctrl-D quits it.");
    this.#editor = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " })
      .on("line", (text) => {
        line(text);
        this.#editor?.prompt();
      })
      .on("SIGINT", interrupt)
      .on("close", quit);
    this.#editor.prompt();
  }

  /** Only Bestir's own words begin a line. What is half typed stays, below it. */
  show(label: keyof typeof STYLES, text: string): void {
    const shown = label === "asks" ? visibleText(text) : excerpt(plainText(text), TEXT_LENGTH_MAX);
    if (shown.trim() === "") return;
    const body = shown.replaceAll("\n", `\n${" ".repeat(INDENT)}`);
    const rows = this.#editor?.getCursorPos().rows ?? 0;
    moveCursor(process.stdout, 0, -rows);
    cursorTo(process.stdout, 0);
    clearScreenDown(process.stdout);
    // The editor goes up by those rows again before it draws.
    const room = "\n".repeat(rows + 1);
    process.stdout.write(`${styleText(STYLES[label], label.padEnd(INDENT))}${body}${room}`);
    this.#editor?.prompt(true);
  }
}
