import type { Socket } from "node:net";
import type { Readable } from "node:stream";

/** Above the largest launch, letter or screen. */
const LINE_LENGTH_MAX = 32 * 1024 * 1024;

/** From Node 24 on, `readline` also cuts at U+2028 and U+2029, which JSON leaves in its strings. */
export class LineCutter {
  /** What has come of the next line. */
  partial: string = "";

  /** The lines that this chunk completes. */
  cut(chunk: string): string[] {
    const lines = chunk.split("\n");
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop() ?? "";
    return lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  }
}

/** Each line of a stream of UTF-8. The last needs no line feed. */
export async function* linesOf(input: Readable): AsyncGenerator<string> {
  const cutter = new LineCutter();
  for await (const chunk of input.setEncoding("utf8")) yield* cutter.cut(chunk);
  if (cutter.partial !== "") yield* cutter.cut("\n");
}

export function writeJsonLine(socket: Socket, value: unknown): void {
  if (socket.writable) socket.write(`${JSON.stringify(value)}\n`);
}

/** Hands on each line as it completes. A line that cannot be handled closes the socket. */
export function readJsonLines(socket: Socket, onValue: (value: unknown) => void): void {
  const cutter = new LineCutter();
  socket.setEncoding("utf8");
  socket.on("data", (chunk: string) => {
    const lines = cutter.cut(chunk);
    try {
      if (cutter.partial.length > LINE_LENGTH_MAX) throw new Error("a line is too long");
      for (const line of lines) onValue(JSON.parse(line));
    } catch (error) {
      socket.destroy(error instanceof Error ? error : undefined);
    }
  });
}
