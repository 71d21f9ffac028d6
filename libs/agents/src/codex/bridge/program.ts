// `codex-bridge.js FOLDER`: the first process of a Codex session's terminal. The app-server talks
// over its own standard streams and the interface over a socket here, so neither outlives this.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, openSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import {
  commandLineOf,
  LineCutter,
  PRIVATE_FILE_MODE,
  watchFolder,
  withSocketPath,
} from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { WebSocketServer } from "ws";
import { RelayServer } from "../../relay/server.ts";
import { exitCodeOf } from "../../signal-exit.ts";
import { refuseAddedPermissions } from "../arguments.ts";
import { Bridge } from "./bridge.ts";
import { ORDERS_FILE, type Orders } from "./notes.ts";

/** Only in case a watch has missed a file. */
const POLL_MS = 2_000;
/** Time for the server to finish its rollout, or for the interface to put the terminal back. */
const END_GRACE_MS = 2_000;
const LAST_WORDS_LENGTH_MAX = 2_000;

const [folder = ""] = process.argv.slice(2);
const orders = JSON.parse(readFileSync(join(folder, ORDERS_FILE), "utf8")) as Orders;
const serverLog = join(folder, "server.log");

interface End {
  readonly code: number;
  readonly words?: string;
}

async function endOf(child: ChildProcess): Promise<End> {
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  return { code: code ?? exitCodeOf(signal) };
}

async function run(socket: string): Promise<End> {
  let fail = (_: unknown): void => {};
  const failed = new Promise<End>((resolve) => {
    fail = (error) => resolve({ code: 1, words: `bestir: ${messageOf(error)}` });
  });
  process.on("uncaughtException", fail);

  const server = spawn(orders.codex, ["app-server", ...orders.serverArgs], {
    stdio: ["pipe", "pipe", openSync(serverLog, "w", PRIVATE_FILE_MODE)],
  });
  const { stdin, stdout } = server;
  if (stdin === null || stdout === null) throw new Error("The app-server has no streams.");
  // A write to a server that has died fails before its exit is heard, which says more.
  stdin.on("error", () => {});
  const bridge = new Bridge({ folder, orders, fail, toServer: (text) => stdin.write(`${text}\n`) });
  const cutter = new LineCutter();
  let isListening = true;
  stdout.setEncoding("utf8").on("data", (chunk: string) => {
    if (isListening) for (const line of cutter.cut(chunk)) bridge.fromServer(line);
  });

  const listener = createServer();
  new WebSocketServer({ server: listener }).on("connection", (connection) => {
    const hear = bridge.connect((text) => connection.send(text));
    connection.on("message", (data) => hear(String(data))).on("error", () => {});
  });
  listener.listen(socket);
  chmodSync(socket, PRIVATE_FILE_MODE);
  const screen = spawn(orders.codex, [...orders.interfaceArgs, "--remote", `unix://${socket}`], {
    stdio: "inherit",
  });
  // By now a wrapper script has given way to Codex, with the flags that it adds.
  listener.once("connection", () => {
    commandLineOf(screen.pid ?? 0)
      .then((words) => refuseAddedPermissions(words, orders.interfaceArgs))
      .catch(fail);
  });

  new RelayServer(folder);
  watchFolder(folder, () => bridge.deliver());
  setInterval(() => bridge.deliver(), POLL_MS);

  const [serverEnd, screenEnd] = [endOf(server), endOf(screen)];
  const serverFailure = serverEnd.then(({ code }) => ({
    // Only a person's quitting the interface may read as a clean exit.
    code: code || 1,
    words: readFileSync(serverLog, "utf8").slice(-LAST_WORDS_LENGTH_MAX),
  }));
  const signalled = (["SIGTERM", "SIGHUP"] as const).map(async (signal) => {
    await once(process, signal);
    return { code: exitCodeOf(signal) };
  });
  const end = await Promise.race([screenEnd, serverFailure, failed, ...signalled]);
  // A server that is stopped ends its turn. The state must stay as it was, for a revival to follow.
  isListening = false;
  stdin.end();
  screen.kill();
  const overdue = new Promise((resolve) => setTimeout(resolve, END_GRACE_MS));
  await Promise.race([Promise.allSettled([serverEnd, screenEnd]), overdue]);
  return end;
}

const { code, words } = await withSocketPath(join(folder, "codex.sock"), run);
if (words) console.error(words);
process.exit(code);
