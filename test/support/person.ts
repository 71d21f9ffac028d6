import xterm from "@xterm/headless";
import { expect, onTestFinished } from "vitest";
import { openPty } from "../../services/pty-host/src/pty.ts";
import { executable } from "./fleet.ts";

/** Someone who runs `bestir` in a real terminal of their own, reads it and types. */
export function person(fleet, args, { cols = 120, rows = 40 } = {}) {
  const screen = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  const command = { file: process.execPath, args: [executable("bestir"), ...args], env: fleet.env };
  // A bare node-pty can lose what a program prints just before it exits.
  const pty = openPty(command, fleet.cwd, (data) => screen.write(data));
  pty.resize(cols, rows);
  screen.onData((reply) => pty.write(reply));
  let running = true;
  const exited = new Promise((resolve) =>
    pty.onExit(({ exitCode }) => {
      running = false;
      resolve(exitCode);
    }),
  );
  onTestFinished(() => running && pty.kill("SIGKILL"));

  const text = () => {
    const { active } = screen.buffer;
    const line = (_, row) => active.getLine(row).translateToString(true);
    return Array.from({ length: active.length }, line).join("\n");
  };
  const sees = (expected) => expect.poll(text).toContain(expected);
  return {
    pid: pty.pid,
    exited,
    text,
    sees,
    press: (keys) => pty.write(keys),
    /** Types a line, and presses Enter once it shows, as an agent takes both at once for a paste. */
    async enter(line) {
      pty.write(line);
      await sees(line);
      pty.write("\r");
    },
    resize(columns, lines) {
      screen.resize(columns, lines);
      pty.resize(columns, lines);
    },
    detach() {
      pty.write("\x1d");
      return exited;
    },
  };
}
