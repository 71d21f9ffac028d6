import type { AttachEnd, Attachment } from "@bestir/client";
import { bucketKey, TerminalSize } from "@bestir/protocol";
import { upgradeWebSocket } from "@hono/node-server";
import type { MiddlewareHandler } from "hono";
import { type RawData, type WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import { Failure, parse, parseJson, STATUSES } from "../failure.ts";
import type { GatewayParts } from "../parts.ts";

const PROTOCOL = "bestir";
const MESSAGE_SIZE_MAX_BYTES = 1024 * 1024;
/** How far a viewer may fall behind before it is dropped. A fresh socket begins with the screen. */
const BACKLOG_MAX_BYTES = 4 * 1024 * 1024;
/** A viewer keeps a session from being parked or aborted, so one that has vanished must be found. */
const PING_INTERVAL_MS = 30_000;
/** The most that a close frame holds. */
const REASON_SIZE_MAX_BYTES = 123;
/** A failure closes with this plus its HTTP status. */
const FAILURE_CODE_BASE = 4000;

const CLOSE_CODES: Record<AttachEnd, number> = {
  detached: 1000,
  exited: 1000,
  sleeping: 1000,
  behind: 1013,
  lost: 1013,
};

const { columns, rows } = TerminalSize.shape;
export const ViewerMessage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("input"), data: z.string() }),
  z.object({ type: z.literal("resize"), cols: columns, rows }),
]);
export const ViewerSize = z
  .object({ cols: z.coerce.number().pipe(columns), rows: z.coerce.number().pipe(rows) })
  .partial();

export function createSocketServer(): WebSocketServer {
  return new WebSocketServer({
    noServer: true,
    maxPayload: MESSAGE_SIZE_MAX_BYTES,
    // Never the other one that is offered, which is the token.
    handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
  });
}

export function terminalSocket({ client }: GatewayParts): MiddlewareHandler {
  return upgradeWebSocket(({ req }) => {
    const target = bucketKey(req.param("host") ?? "", req.param("id") ?? "");
    const { cols, rows } = parse(ViewerSize, req.query());
    const size = cols && rows ? { columns: cols, rows } : null;
    return {
      onOpen(_, { raw }) {
        const socket = raw as WebSocket;
        const onOutput = (data: string): void => {
          if (socket.bufferedAmount <= BACKLOG_MAX_BYTES) socket.send(data);
          else leave(CLOSE_CODES.behind, "behind");
        };
        const leave = relay(socket, client.attach(target, { size, onOutput }));
      },
    };
  });
}

/** Joins a socket to a terminal until either ends. Hands back the way to end both. */
function relay(
  socket: WebSocket,
  attaching: Promise<Attachment>,
): (code: number, reason: string) => void {
  const leave = (code: number, reason: string): void => {
    socket.close(code, fitted(reason));
    attaching.then(({ detach }) => detach()).catch(() => {});
  };
  const fail = (error: unknown): void => {
    const { code, message } = Failure.of(error);
    leave(FAILURE_CODE_BASE + STATUSES[code], message);
  };
  attaching.then(({ ended }) => ended).then((end) => leave(CLOSE_CODES[end], end), fail);

  // Nothing more is read until the terminal has taken what was, so a flood waits at its sender.
  let untaken = 0;
  socket.on("message", (data) => {
    if (untaken++ === 0) socket.pause();
    void attaching
      .then((attachment) => pass(data, attachment))
      .catch(fail)
      .then(() => --untaken === 0 && socket.resume());
  });

  let hasAnswered = true;
  const pinging = setInterval(() => {
    if (hasAnswered) socket.ping();
    else socket.terminate();
    hasAnswered = false;
  }, PING_INTERVAL_MS);
  socket.on("pong", () => {
    hasAnswered = true;
  });
  socket.on("close", () => {
    clearInterval(pinging);
    leave(CLOSE_CODES.detached, "detached");
  });
  return leave;
}

function pass(data: RawData, attachment: Attachment): Promise<void> {
  const message = parse(ViewerMessage, parseJson(String(data), "message"));
  if (message.type === "input") return attachment.input(message.data);
  return attachment.resize({ columns: message.cols, rows: message.rows });
}

function fitted(reason: string): string {
  const room = new Uint8Array(REASON_SIZE_MAX_BYTES);
  return reason.slice(0, new TextEncoder().encodeInto(reason, room).read);
}
