import { labelOf } from "@bestir/core";
import { PtyClient, SessionFiles } from "@bestir/host";
import { Refusal, type TerminalSize } from "@bestir/protocol";
import type { Client } from "./client.ts";
import { findTerminal } from "./find-terminal.ts";

export interface Screen {
  readonly text: string;
  /** False if it is the last screen of a process that has ended. */
  readonly live: boolean;
}

export interface AttachOptions {
  /** Null leaves the terminal at the size that it has. */
  readonly size: TerminalSize | null;
  /** Gets a drawing of the screen as it is, and then all later output. */
  onOutput(data: string): void;
}

/** `behind`: the viewer read too slowly. `lost`: the way to the terminal is gone. */
export type AttachEnd = "detached" | "exited" | "sleeping" | "behind" | "lost";

/** A viewer's place at a terminal. Until it ends, the viewer counts as a person who is attached. */
export interface Attachment {
  readonly ended: Promise<AttachEnd>;
  /** Settles once the terminal has the keys, or the attachment has ended. It never rejects. */
  input(keys: Uint8Array | string): Promise<void>;
  resize(size: TerminalSize): Promise<void>;
  /** Leaves the terminal running. */
  detach(): void;
}

export async function readScreen(client: Client, target: string): Promise<Screen> {
  const pty = await PtyClient.connect(client.home);
  try {
    for (;;) {
      const found = await findTerminal(client, pty, target);
      if (found.terminal === null) {
        const { name, id } = found.session;
        const text = await new SessionFiles(client.home, id).lastScreen();
        if (text !== null) return { text, live: false };
        throw new Refusal(`${labelOf(name, id)} has had no terminal. See \`bestir show\`.`);
      }
      const { id: terminal, exit } = found.terminal;
      const reply = await pty.call("screen", { terminal }).catch((error: unknown) => {
        // It was released in the meantime, so its last screen has been saved.
        if (pty.terminals.has(terminal)) throw error;
      });
      if (reply !== undefined) return { text: reply.text, live: exit === null };
    }
  } finally {
    pty.close();
  }
}

export async function attach(
  client: Client,
  target: string,
  options: AttachOptions,
): Promise<Attachment> {
  const pty = await PtyClient.connect(client.home);
  try {
    return await join(pty, await runningTerminal(client, pty, target), options);
  } catch (error) {
    pty.close();
    throw error;
  }
}

async function runningTerminal(client: Client, pty: PtyClient, target: string): Promise<string> {
  const found = await findTerminal(client, pty, target);
  if (found.terminal === null) {
    const { name, id, status } = found.session;
    throw new Refusal(
      `${labelOf(name, id)} is ${status} and has no process. \`bestir screen\` shows its last screen, and \`bestir send\` resumes it.`,
    );
  }
  const { id, shell, exit } = found.terminal;
  if (shell === undefined || exit === null) return id;
  throw new Refusal(
    `Terminal ${id} has no shell running. \`bestir term wake\` starts one, and \`bestir screen\` shows its last screen.`,
  );
}

async function join(
  pty: PtyClient,
  terminal: string,
  { size, onOutput }: AttachOptions,
): Promise<Attachment> {
  let end: (how: AttachEnd) => void = () => {};
  const ended = new Promise<AttachEnd>((resolve) => {
    end = resolve;
  });
  void pty.closed.then(() => end("lost"));
  pty.listen((event) => {
    if (event.event === "output") onOutput(event.data);
    if (event.event === "dropped") end("behind");
    const info = pty.terminals.get(terminal);
    if (info?.exit !== null) end(info?.ending === "sleeping" ? "sleeping" : "exited");
  });
  await pty.call("attach", { terminal, size });

  // A request fails only when the process or pty-host has gone, which `ended` reports.
  const ignore = (): void => {};
  return {
    ended: ended.finally(() => pty.close()),
    input: (keys) =>
      pty
        .call("input", { terminal, data: Buffer.from(keys).toString("base64") })
        .then(ignore, ignore),
    resize: (to) => pty.call("resize", { terminal, size: to }).then(ignore, ignore),
    detach: () => end("detached"),
  };
}
