import type { Socket } from "node:net";
import { readJsonLines, writeJsonLine } from "@bestir/machine";
import {
  answer,
  type Fence,
  type Handlers,
  PTY_PROTOCOL_VERSION,
  type PtyEvent,
  type PtyOperations,
  PtyRequest,
  ptyOperations,
  Refusal,
  type TerminalSize,
} from "@bestir/protocol";
import { holdsKeys } from "./draft.ts";
import type { Terminals } from "./terminals.ts";

/** How far a viewer may fall behind. Dropping it is what keeps one slow reader from the others. */
const VIEWER_BACKLOG_MAX_BYTES = 8 * 1024 * 1024;
/** How far any client may. It loses its connection, and starts from a fresh list when it is back. */
const CLIENT_BACKLOG_MAX_BYTES = 32 * 1024 * 1024;

/** Serves one client. `clients` holds each open socket with the name that it gave. */
export function serveConnection(
  socket: Socket,
  clients: Map<Socket, string | null>,
  terminals: Terminals,
): void {
  const cleanups = new Set<() => void>();
  const untilClosed = (cleanup: () => void): void => {
    if (socket.destroyed) cleanup();
    else cleanups.add(cleanup);
  };
  let followsShells = false;
  const send = (event: PtyEvent): void => {
    if (event.event === "shell" && !followsShells) return;
    if (socket.writableLength > CLIENT_BACKLOG_MAX_BYTES) socket.destroy();
    else writeJsonLine(socket, event);
  };

  /** Several viewers share one size: that of whoever last attached, resized or typed. */
  const sizes = new Map<string, TerminalSize>();
  const useSize = (terminal: string, size: TerminalSize | null | undefined): void => {
    if (!size) return;
    terminals.running(terminal).resize(size);
    sizes.set(terminal, size);
  };

  const fenced = (fence: Fence, work: () => Promise<void>): Promise<Record<string, never>> =>
    terminals.fences.pass(fence, work).then(() => ({}));

  const handlers: Handlers<PtyOperations> = {
    hello({ protocol, client }) {
      if (protocol !== PTY_PROTOCOL_VERSION) {
        throw new Refusal(
          "The running pty-host is of another version. When its agents can be spared, run `bestir down --all`.",
        );
      }
      clients.set(socket, client);
      untilClosed(terminals.listen(send));
      return { terminals: terminals.list() };
    },
    connected: ({ client }) => ({ connected: [...clients.values()].includes(client) }),
    fence: ({ fence }) => fenced(fence, async () => {}),
    launch: (request) => terminals.fences.pass(request.fence, () => terminals.launch(request)),
    post: ({ fence, terminal, letter, text }) =>
      fenced(fence, () => terminals.running(terminal, fence).mailbox.post(letter, text)),
    letter: ({ terminal, letter }) => ({
      state: terminals.running(terminal).mailbox.stateOf(letter),
    }),
    end: ({ fence, terminal, ...manner }) =>
      fenced(fence, () => terminals.end(terminal, fence, manner)),
    sweep: ({ fence, credential }) => fenced(fence, () => terminals.sweep(fence, credential)),
    release: ({ fence, terminal }) => fenced(fence, () => terminals.release(terminal, fence)),
    screen: async ({ terminal, lines }) => ({ text: await terminals.text(terminal, lines) }),
    attach({ terminal, size }) {
      const target = terminals.running(terminal);
      useSize(terminal, size);
      untilClosed(
        target.attach((data) => {
          const keepingUp = socket.writableLength <= VIEWER_BACKLOG_MAX_BYTES;
          send(keepingUp ? { event: "output", terminal, data } : { event: "dropped", terminal });
          return keepingUp;
        }),
      );
      return {};
    },
    input({ terminal, data }) {
      const bytes = Buffer.from(data, "base64");
      const keys = bytes.toString();
      if (holdsKeys(keys)) useSize(terminal, sizes.get(terminal));
      terminals.running(terminal).write(bytes);
      const shell = terminals.shell(terminal);
      if (shell !== null) shell.hearKeys(keys);
      else if (holdsKeys(keys)) terminals.running(terminal).hearKeys(keys);
      return {};
    },
    resize({ terminal, size }) {
      useSize(terminal, size);
      return {};
    },
    type({ terminal, text, force }) {
      const shell = terminals.shell(terminal);
      if (shell === null) throw new Refusal(`No shell is running in terminal ${terminal}.`);
      shell.type(text, force);
      return {};
    },
    shell: ({ terminal }) => ({ status: terminals.shell(terminal)?.status ?? null }),
    "follow-shells"() {
      followsShells = true;
      for (const { id: terminal } of terminals.list()) {
        const status = terminals.shell(terminal)?.status;
        if (status !== undefined) send({ event: "shell", terminal, status, replayed: true });
      }
      return {};
    },
  };

  clients.set(socket, null);
  // An error is followed by "close".
  socket.on("error", () => {});
  socket.on("close", () => {
    clients.delete(socket);
    for (const cleanup of cleanups) cleanup();
  });
  readJsonLines(socket, (line) => {
    const { id, operation, request } = PtyRequest.parse(line);
    void answer(ptyOperations, handlers, operation, request).then((result) =>
      writeJsonLine(socket, { id, answer: result }),
    );
  });
}
