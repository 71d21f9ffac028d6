// pty-host owns the terminals, and uses no bus, so that agents outlive every other process. Start at
// `connection.ts`, which answers the socket from `terminals.ts`. Each terminal is a `live-terminal.ts`.
//
// The limits on what a program's output can cost, each with what happens beyond it:
//
// - Output that is yet to be drawn: 128 KiB. The program waits, as at a slow terminal.
// - Answers to the program's queries, such as for the cursor, that it has yet to read: 64 KiB.
//   Later queries get no answer.
// - The count in an escape sequence that scrolls, tabs or repeats: The screen's height or width. It
//   is lowered to that, in the dashboard too.
// - Combining marks on one character: 30. The rest take cells of their own.
// - A command line: 16,384 characters. The rest is not read.
// - A folder's path: 4,096 characters. The mark is ignored.
// - Marks from one terminal: 32 in 100 ms. Of the rest, only the last counts.
import { once } from "node:events";
import { chmod, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { type Home, PtyClient, withLock, withSocketPath } from "@bestir/machine";
import { Refusal, Unavailable } from "@bestir/protocol";
import { type Service, type ServiceContext, whenAborted } from "@bestir/runtime";
import { serveConnection } from "./connection.ts";
import { Terminals } from "./terminals.ts";

export const ptyHost: Service = {
  name: "pty-host",
  description:
    "Owns this host's PTYs and screens, and fences launches. Stopping it ends every terminal.",
  serve,
};

async function serve({ home, log, signal, vitals, meters }: ServiceContext): Promise<void> {
  const terminals = new Terminals(home, log);
  const clients = new Map<Socket, string | null>();
  const server = createServer((socket) => serveConnection(socket, clients, terminals));
  vitals.add("socket", () =>
    server.listening
      ? { state: "advancing", detail: "it listens" }
      : { state: "unknown", detail: "not ready yet" },
  );
  meters.add(() => [["ptys", {}, terminals.list().filter(({ exit }) => exit === null).length]]);

  await withLock(home, "pty-host", async () => {
    await refuseIfServed(home);
    await terminals.recover();
    await rm(home.ptySocket, { force: true });
    await withSocketPath(home.ptySocket, (path) => once(server.listen(path), "listening"));
    await chmod(home.ptySocket, 0o600);
  });
  log.info("ready");

  await whenAborted(signal);
  // The socket answers until the last terminal has ended, which keeps a successor from starting.
  await terminals.shutDown();
  server.close();
  for (const socket of clients.keys()) socket.destroy();
}

async function refuseIfServed(home: Home): Promise<void> {
  try {
    (await PtyClient.connect(home)).close();
  } catch (error) {
    if (error instanceof Unavailable) return;
    throw error;
  }
  throw new Refusal(
    `A pty-host already serves ${home.root}. Use that one, or another BESTIR_HOME.`,
  );
}
