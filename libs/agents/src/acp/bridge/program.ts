// `acp-bridge.js FOLDER`: the first process of an ACP agent's terminal. The agent talks over its own
// standard streams, so it does not outlive this.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ndJsonStream } from "@agentclientprotocol/sdk";
import { excerpt } from "@bestir/core";
import { derivedId, Home, lockFile, watchFolder } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { exitCodeOf } from "../../signal-exit.ts";
import { DIALECTS, type Dialect } from "../dialects.ts";
import { Conversation } from "./conversation.ts";
import { ORDERS_FILE, type Orders } from "./notes.ts";
import { Screen } from "./screen.ts";

/** Only in case a watch has missed a file. */
const POLL_MS = 2_000;
/** Time for the agent to finish its own record. */
const END_GRACE_MS = 2_000;
/** Well within the time that a launch is given. One that has waited so long takes its chance. */
const TURN_WAIT_MAX_MS = 40_000;
const COMPLAINTS_LENGTH_MAX = 64 * 1024;
const LAST_WORDS_LENGTH_MAX = 1_500;

const [folder = ""] = process.argv.slice(2);
const orders = JSON.parse(readFileSync(join(folder, ORDERS_FILE), "utf8")) as Orders;

interface End {
  readonly code: number;
  readonly words?: string;
}

const letNextStart = await turnToStart(orders);
const screen = new Screen();
const agent = spawn(orders.program, orders.args);
const exited = once(agent, "exit") as Promise<[number | null, NodeJS.Signals]>;
let complaints = "";
let isOpen = false;
// One that hangs as it starts may be asking for a login here.
agent.stderr.setEncoding("utf8").on("data", (text: string) => {
  complaints = (complaints + text).slice(-COMPLAINTS_LENGTH_MAX);
  if (!isOpen) screen.show("note", text);
});
// A write to an agent that has died fails before its exit is heard, which says more.
agent.stdin.on("error", () => {});
const output = Readable.toWeb(agent.stdout) as ReadableStream<Uint8Array>;
const stream = ndJsonStream(Writable.toWeb(agent.stdin), output);
const conversation = new Conversation(folder, orders, screen, stream);

const { code, words } = await new Promise<End>((end) => {
  const fail = (error: unknown): void => end({ code: 1, words: messageOf(error) });
  process.on("uncaughtException", fail);
  for (const signal of ["SIGTERM", "SIGHUP"] as const)
    process.on(signal, () => end({ code: exitCodeOf(signal) }));
  // Only a person's quitting may read as a clean exit.
  exited.then(([code, signal]) => {
    const words = excerpt(complaints, LAST_WORDS_LENGTH_MAX);
    end({ code: code === null ? exitCodeOf(signal) : code || 1, words });
  }, fail);

  conversation.open().then(() => {
    isOpen = true;
    void conversation.firstPromptTaken().then(letNextStart);
    screen.listen({
      line: (text) => conversation.takeTyped(text),
      interrupt: () => conversation.cancel(),
      quit: () => end({ code: 0 }),
    });
    watchFolder(folder, () => conversation.advance());
    setInterval(() => conversation.advance(), POLL_MS);
    conversation.advance();
  }, fail);
});

conversation.close();
if (words) screen.show("error", words);
agent.kill();
await Promise.race([exited.catch(() => {}), sleep(END_GRACE_MS)]);
process.exit(code);

/** Waits until no other copy is starting in the same folder, if that matters. Gives the way to let the next one go. */
async function turnToStart({ kind, cwd }: Orders): Promise<() => Promise<void>> {
  const { startsAlone }: Dialect = DIALECTS[kind];
  const path = join(Home.of(process.env).run, `${kind}-${derivedId(cwd)}.flock`);
  const lock = startsAlone ? await lockFile(path, TURN_WAIT_MAX_MS) : null;
  return async () => {
    if (lock !== null) await rm(path, { force: true }).finally(() => lock.close());
  };
}
