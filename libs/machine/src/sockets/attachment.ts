import { type AttachEnd, Refusal, type TerminalInfo, type TerminalSize } from "@bestir/protocol";
import type { PtyClient } from "./pty-client.ts";

export interface AttachOptions {
  /** Null leaves the terminal at the size that it has. */
  readonly size: TerminalSize | null;
  /** Gets a drawing of the screen as it is, and then all later output. */
  onOutput(data: string): void;
}

/** A viewer's place at a terminal. Until it ends, the viewer counts as a person who is attached. */
export interface Attachment {
  readonly ended: Promise<AttachEnd>;
  /** Settles once the terminal has the keys, or the attachment has ended. It never rejects. */
  input(keys: Uint8Array | string): Promise<void>;
  resize(size: TerminalSize): Promise<void>;
  /** Leaves the terminal running. */
  detach(): void;
}

/** Takes the connection over, and closes it when the attachment ends. */
export async function attachHere(
  pty: PtyClient,
  { id: terminal, shell, exit }: TerminalInfo,
  { size, onOutput }: AttachOptions,
): Promise<Attachment> {
  if (shell !== undefined && exit !== null) {
    throw new Refusal(
      `Terminal ${terminal} has no shell running. \`bestir term wake\` starts one, and \`bestir screen\` shows its last screen.`,
    );
  }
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
