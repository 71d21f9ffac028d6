import type { Socket } from "node:net";

/** Above the largest launch, letter or screen. */
const LINE_LENGTH_MAX = 32 * 1024 * 1024;

export function writeJsonLine(socket: Socket, value: unknown): void {
  if (socket.writable) socket.write(`${JSON.stringify(value)}\n`);
}

/** Hands on each line as it completes. A line that cannot be handled closes the socket. */
export function readJsonLines(socket: Socket, onValue: (value: unknown) => void): void {
  let partial = "";
  socket.setEncoding("utf8");
  socket.on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    try {
      if (partial.length > LINE_LENGTH_MAX) throw new Error("a line is too long");
      for (const line of lines) onValue(JSON.parse(line));
    } catch (error) {
      socket.destroy(error instanceof Error ? error : undefined);
    }
  });
}
