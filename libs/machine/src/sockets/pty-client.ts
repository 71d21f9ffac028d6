import { once } from "node:events";
import { connect, type Socket } from "node:net";
import {
  type Answer,
  messageOf,
  PTY_PROTOCOL_VERSION,
  PtyEvent,
  type PtyOperations,
  PtyReply,
  ptyOperations,
  type ReplyOf,
  type RequestOf,
  replyIn,
  type TerminalInfo,
  Unavailable,
} from "@bestir/protocol";
import type { Home } from "../home/home.ts";
import { newId } from "../new-id.ts";
import { readJsonLines, writeJsonLine } from "./json-lines.ts";
import { withSocketPath } from "./socket-path.ts";

/** Longer than pty-host takes to end a process that ignores every signal but the last. */
const REPLY_TIMEOUT_MS = 30_000;

/** One connection to this host's pty-host, with a live copy of its list of terminals. */
export class PtyClient {
  /** Names this connection. A claim's owner is alive exactly while its connection is. */
  readonly id: string = newId();
  /** Changes and replies share one socket, so this is never older than the latest reply. */
  readonly terminals: Map<string, TerminalInfo> = new Map();
  readonly closed: Promise<void>;
  readonly #socket: Socket;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  readonly #listeners = new Set<(event: PtyEvent) => void>();
  #requestCount = 0;

  static async connect(home: Home, timeoutMs: number = REPLY_TIMEOUT_MS): Promise<PtyClient> {
    const socket = await withSocketPath(home.ptySocket, async (path) => {
      const opening = connect(path);
      await once(opening, "connect");
      return opening;
    }).catch((error: unknown) => {
      throw new Unavailable(`pty-host is not running (${messageOf(error)})`);
    });
    const client = new PtyClient(socket);
    const timer = setTimeout(() => client.close(), timeoutMs);
    try {
      await client.call("hello", { protocol: PTY_PROTOCOL_VERSION, client: client.id });
    } catch (error) {
      client.close();
      throw error;
    } finally {
      clearTimeout(timer);
    }
    return client;
  }

  private constructor(socket: Socket) {
    this.#socket = socket;
    // An error is followed by "close", which fails whatever is waiting.
    socket.on("error", () => {});
    this.closed = new Promise((resolve) => {
      socket.on("close", () => {
        for (const settle of this.#waiting.values()) settle({ failed: "pty-host went away" });
        resolve();
      });
    });
    readJsonLines(socket, (line) => this.#receive(line));
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  call<Name extends keyof PtyOperations>(
    operation: Name,
    request: RequestOf<PtyOperations[Name]>,
  ): Promise<ReplyOf<PtyOperations[Name]>> {
    if (!this.isOpen) return Promise.reject(new Unavailable("pty-host went away"));
    const id = ++this.#requestCount;
    // A request that timed out could still take effect, so the connection goes with it.
    const timer = setTimeout(() => this.close(), REPLY_TIMEOUT_MS);
    writeJsonLine(this.#socket, { id, operation, request });
    return new Promise<Answer>((resolve) => {
      this.#waiting.set(id, (answer) => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        // The list is taken before the next line is read, which may already be a change to it.
        if (operation === "hello" && "ok" in answer) {
          const { terminals } = replyIn(ptyOperations.hello, answer);
          for (const terminal of terminals) this.terminals.set(terminal.id, terminal);
        }
        resolve(answer);
      });
    }).then((answer) => replyIn(ptyOperations[operation], answer));
  }

  /** Hands back the way to stop listening. */
  listen(listener: (event: PtyEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(line: unknown): void {
    const { data: event } = PtyEvent.safeParse(line);
    if (event === undefined) {
      // A line that is no reply either is an event of a newer pty-host.
      const { data: reply } = PtyReply.safeParse(line);
      if (reply !== undefined) this.#waiting.get(reply.id)?.(reply.answer);
      return;
    }
    if (event.event === "changed") this.terminals.set(event.terminal.id, event.terminal);
    if (event.event === "released") this.terminals.delete(event.terminal);
    for (const listener of this.#listeners) listener(event);
  }
}
