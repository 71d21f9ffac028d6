import { labelOf } from "@bestir/core";
import { Home, PtyClient } from "@bestir/host";
import { Refusal, TerminalSize } from "@bestir/protocol";
import { findTerminal } from "../find-terminal.ts";
import { tell } from "../output/print.ts";
import { withClient } from "../with-client.ts";

/** Ctrl-] as a plain byte, and as terminals send it once a program has asked for key reports. */
const DETACH_KEYS = ["\x1d", "\x1b[93;5u", "\x1b[27;5;93~"];
/** Scrolls what was on the screen into the scrollback, rather than erasing it. */
const freshPage = (): string => `${"\n".repeat(process.stdout.rows || 0)}\x1b[H`;
/** Undoes what a full-screen program may have left on: mouse, paste and key modes, hidden cursor. */
const RESET_MODES =
  "\x1b[?1000;1002;1003;1004;1006;2004;2031l\x1b[?1l\x1b[<u\x1b[>4m\x1b[?1047l\x1b[?25h\x1b[0m\x1b[999B";

export async function attach(id: string): Promise<void> {
  const pty = await PtyClient.connect(Home.of(process.env));
  try {
    const found = await withClient((client) => findTerminal(client, pty, id));
    if (found.terminal === null) {
      const { name, id: session, status } = found.session;
      throw new Refusal(
        `${labelOf(name, session)} is ${status} and has no process. \`bestir screen\` shows its last screen, and \`bestir send\` resumes it.`,
      );
    }
    const { id: terminal, shell, exit } = found.terminal;
    if (shell !== undefined && exit !== null) {
      throw new Refusal(
        `Terminal ${terminal} has no shell running. \`bestir term wake\` starts one, and \`bestir screen\` shows its last screen.`,
      );
    }
    tell("Attached. Ctrl-] detaches, and leaves it running.");
    tell(await relay(pty, terminal));
  } finally {
    pty.close();
  }
}

/** Joins this terminal to that one until either side leaves. Returns why it ended. */
async function relay(pty: PtyClient, terminal: string): Promise<string> {
  const { stdin, stdout } = process;
  const size = (): TerminalSize | null =>
    TerminalSize.safeParse({ columns: stdout.columns, rows: stdout.rows }).data ?? null;
  // A request fails only when the process or pty-host has gone, which an event reports.
  const ignore = (): void => {};

  const ended = new Promise<string>((end) => {
    void pty.closed.then(() => end("pty-host has stopped."));
    pty.listen((event) => {
      if (event.event === "output") stdout.write(event.data);
      if (event.event === "dropped") end("This terminal fell too far behind. Attach again.");
      const info = pty.terminals.get(terminal);
      if (info?.exit === null) return;
      end(info?.ending === "sleeping" ? "It was put to sleep." : "The process has exited.");
    });
    for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"])
      process.on(signal, () => end("Detached."));
    stdin.on("data", (keys: Buffer) => {
      const at = Math.min(...DETACH_KEYS.map((key) => keys.indexOf(key)).filter((i) => i >= 0));
      const data = keys.subarray(0, at).toString("base64");
      if (data !== "") pty.call("input", { terminal, data }).catch(ignore);
      if (Number.isFinite(at)) end("Detached.");
    });
  });
  stdout.on("resize", () => {
    const now = size();
    if (now !== null) pty.call("resize", { terminal, size: now }).catch(ignore);
  });

  if (stdin.isTTY) stdin.setRawMode(true);
  if (stdout.isTTY) stdout.write(freshPage());
  try {
    await pty.call("attach", { terminal, size: size() });
    return await ended;
  } finally {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
    stdout.write(stdout.isTTY ? `${RESET_MODES}\r\n` : "\n");
  }
}
