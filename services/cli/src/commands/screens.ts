// Looking into a session or a plain terminal: screen and attach.

import type { AttachEnd, Client } from "@bestir/client";
import { TerminalSize } from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { withClient } from "../with-client.ts";

/** Ctrl-] as a plain byte, and as terminals send it once a program has asked for key reports. */
const DETACH_KEYS = ["\x1d", "\x1b[93;5u", "\x1b[27;5;93~"];

export function addScreenCommands(program: Command): void {
  command(program, "screen", "print the screen of a session or terminal")
    .argument("<id>", ID)
    .action(screen);
  program
    .command("attach")
    .description("join a session or terminal; Ctrl-] leaves it running")
    .argument("<id>", ID)
    .action(attach);
}

async function screen(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.screen(id)), ({ text }) => text);
}

/** Scrolls what was on the screen into the scrollback, rather than erasing it. */
const freshPage = (): string => `${"\n".repeat(process.stdout.rows || 0)}\x1b[H`;
/** Undoes what a full-screen program may have left on: mouse, paste and key modes, hidden cursor. */
const RESET_MODES =
  "\x1b[?1000;1002;1003;1004;1006;2004;2031l\x1b[?1l\x1b[<u\x1b[>4m\x1b[?1047l\x1b[?25h\x1b[0m\x1b[999B";

const FAREWELLS: Record<AttachEnd, string> = {
  detached: "Detached.",
  exited: "The process has exited.",
  sleeping: "It was put to sleep.",
  behind: "This terminal fell too far behind. Attach again.",
  lost: "pty-host has stopped, or its host is out of reach.",
};

export async function attach(id: string): Promise<void> {
  tell(FAREWELLS[await withClient((client) => relay(client, id))]);
}

/** Joins this terminal to that one until either side leaves. */
async function relay(client: Client, id: string): Promise<AttachEnd> {
  const { stdin, stdout } = process;
  const size = (): TerminalSize | null =>
    TerminalSize.safeParse({ columns: stdout.columns, rows: stdout.rows }).data ?? null;

  let hasTakenOver = false;
  const onOutput = (data: string): void => {
    if (!hasTakenOver) {
      hasTakenOver = true;
      tell("Attached. Ctrl-] detaches, and leaves it running.");
      if (stdin.isTTY) stdin.setRawMode(true);
      if (stdout.isTTY) stdout.write(freshPage());
    }
    stdout.write(data);
  };
  const attachment = await client.attach(id, { size: size(), onOutput });

  for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(signal, attachment.detach);
  stdin.on("data", (keys: Buffer) => {
    const at = Math.min(...DETACH_KEYS.map((key) => keys.indexOf(key)).filter((i) => i >= 0));
    if (at > 0) void attachment.input(keys.subarray(0, at));
    if (Number.isFinite(at)) attachment.detach();
  });
  stdout.on("resize", () => {
    const now = size();
    if (now !== null) void attachment.resize(now);
  });

  const end = await attachment.ended;
  if (stdin.isTTY) stdin.setRawMode(false);
  stdin.destroy();
  stdout.write(stdout.isTTY ? `${RESET_MODES}\r\n` : "\n");
  return end;
}
