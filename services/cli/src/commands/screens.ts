// Looking into a session or a plain terminal: screen and attach.

import type { AttachEnd, Client } from "@bestir/client";
import { type SessionDetail, TerminalSize, Unavailable } from "@bestir/protocol";
import type { Command } from "commander";
import { STOP_SIGNALS, UsageError } from "../exit.ts";
import { command, ID } from "../flags.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { withClient } from "../with-client.ts";

/** Ctrl-] as a plain byte, and as terminals send it once a program has asked for key reports. */
const DETACH_KEYS = ["\x1d", "\x1b[93;5u", "\x1b[27;5;93~"];

const RESUME_WAIT_MAX_MS = 15_000;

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

/** For a command with `--attach`, before it starts anything. */
export function requireTerminalToAttach(): void {
  if (process.stdin.isTTY) return;
  throw new UsageError("--attach needs a terminal. Leave it out, and attach later.");
}

export async function attach(id: string): Promise<void> {
  const { stdin } = process;
  try {
    const end = await withClient(async (client) => {
      for (let target: string | null = id; ; ) {
        const { ended, before } = await relay(client, target);
        target = ended === "exited" ? await resumedAfter(client, await before) : null;
        if (target === null) return ended;
      }
    });
    tell(FAREWELLS[end]);
  } finally {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  }
}

/** A turn may go in by a new process, as a person's does with Claude Code. Gives that one's session. */
async function resumedAfter(client: Client, before: SessionDetail | null): Promise<string | null> {
  if (before === null || before.agent === "exec") return null;
  const { id, terminal } = before;
  try {
    const wakes = await client.wakes(id);
    const session = await client.show(id);
    const isNew = ({ terminal: now, pid }: SessionDetail): boolean =>
      pid !== null && now !== terminal;
    const hasNews =
      session.items.some(({ delivery }) => delivery === "queued") ||
      wakes.some(({ state }) => state === "queued");
    if (!hasNews && !isNew(session)) return null;
    return isNew(await client.until(session.id, isNew, RESUME_WAIT_MAX_MS)) ? session.id : null;
  } catch (error) {
    if (error instanceof Unavailable) return null;
    throw error;
  }
}

/** Joins this terminal to that one until either side leaves. */
async function relay(
  client: Client,
  id: string,
): Promise<{ ended: AttachEnd; before: Promise<SessionDetail | null> }> {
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
  // Null for a plain terminal, and while the services are down.
  const before = client.show(id).catch(() => null);

  const onKeys = (keys: Buffer): void => {
    const at = Math.min(...DETACH_KEYS.map((key) => keys.indexOf(key)).filter((i) => i >= 0));
    if (at > 0) void attachment.input(keys.subarray(0, at));
    if (Number.isFinite(at)) attachment.detach();
  };
  const onResize = (): void => {
    const now = size();
    if (now !== null) void attachment.resize(now);
  };
  for (const signal of STOP_SIGNALS) process.on(signal, attachment.detach);
  stdin.on("data", onKeys);
  stdout.on("resize", onResize);

  const ended = await attachment.ended;
  for (const signal of STOP_SIGNALS) process.off(signal, attachment.detach);
  stdin.off("data", onKeys);
  stdout.off("resize", onResize);
  if (stdin.isTTY) stdin.setRawMode(false);
  stdout.write(stdout.isTTY ? `${RESET_MODES}\r\n` : "\n");
  return { ended, before };
}
