import type { Client } from "@bestir/client";
import { LISTED_FOR_MS, oneLine } from "@bestir/core";
import {
  LABEL_LENGTH_MAX,
  type SessionView,
  type TerminalView,
  Unavailable,
} from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { untilInterrupted } from "../exit.ts";
import { fleetTree, terminalTable } from "../output/fleet.ts";
import { type OutputFlags, styled } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const REFRESH_MS = 500;
const QUIT_KEYS = ["q", "\x03", "\x04"];
/** The alternate screen, with no cursor and no wrapping. */
const ENTER_VIEW = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE_VIEW = "\x1b[?7h\x1b[?25h\x1b[?1049l";

type Fleet = { sessions: SessionView[]; terminals: TerminalView[] } | { unavailable: string };

export async function watch(flags: OutputFlags): Promise<void> {
  const { stdout } = process;
  const stop = untilInterrupted();
  await withClient(async (client) => {
    // Only an outage that begins later is shown in the view. One at the start is an error.
    let fleet = await look(client);
    const leave = stdout.isTTY && !flags.json ? takeScreen(() => stop.abort()) : null;
    const render = flags.json ? jsonLine : leave === null ? listing : page;
    try {
      for (let shown = ""; !stop.signal.aborted; ) {
        const next = render(fleet);
        if (next !== shown) stdout.write(next);
        shown = next;
        await pause(REFRESH_MS, stop.signal);
        if (!stop.signal.aborted) fleet = await look(client).catch(outage);
      }
    } finally {
      leave?.();
    }
  });
}

async function look(client: Client): Promise<Fleet> {
  const [sessions, terminals] = await Promise.all([
    client.list({ since: Date.now() - LISTED_FOR_MS }),
    client.terminals.list(),
  ]);
  return { sessions, terminals };
}

function outage(error: unknown): Fleet {
  if (error instanceof Unavailable) return { unavailable: error.message };
  throw error;
}

/** Switches to the alternate screen, and returns a function that switches back. */
function takeScreen(onQuit: () => void): () => void {
  const { stdin, stdout } = process;
  stdout.write(ENTER_VIEW);
  if (stdin.isTTY) {
    stdin.setRawMode(true).on("data", (keys: Buffer) => {
      if (QUIT_KEYS.some((key) => keys.includes(key))) onQuit();
    });
  }
  return () => {
    if (stdin.isTTY) stdin.setRawMode(false).destroy();
    stdout.write(LEAVE_VIEW);
  };
}

function sections(fleet: Fleet): string[][] {
  if ("unavailable" in fleet) {
    return [[`Bestir is not answering: ${oneLine(fleet.unavailable, LABEL_LENGTH_MAX)}.`]];
  }
  const { sessions, terminals } = fleet;
  const texts = [
    ...(sessions.length > 0 ? [fleetTree(sessions)] : []),
    ...(terminals.length > 0 ? [terminalTable(terminals)] : []),
  ];
  if (texts.length === 0) return [["Nothing yet. Try `bestir run` or `bestir term new`."]];
  return texts.map((text) => text.split("\n"));
}

function jsonLine(fleet: Fleet): string {
  return `${JSON.stringify(fleet)}\n`;
}

function listing(fleet: Fleet): string {
  return sections(fleet)
    .map((lines) => `${lines.join("\n")}\n\n`)
    .join("");
}

/** Draws over the last page, so that nothing flickers. Sections share the rows when they must. */
function page(fleet: Fleet): string {
  const { rows, columns } = process.stdout;
  const all = sections(fleet);
  const room = rows - all.length - 1;
  const lines = all.flatMap((section) => {
    const others = all.flat().length - section.length;
    const share = Math.max(room - others, Math.floor(room / all.length), 2);
    if (section.length <= share) return [...section, ""];
    return [
      ...section.slice(0, share - 1),
      styled("dim", `… and ${section.length - share + 1} more`),
      "",
    ];
  });
  // Padding to the width makes a resized window differ from the last page, and so be redrawn.
  lines.push(styled("dim", "q leaves".padEnd(columns - 1)));
  return `\x1b[H${lines.map((line) => `\x1b[2K${line}`).join("\r\n")}\x1b[J`;
}
