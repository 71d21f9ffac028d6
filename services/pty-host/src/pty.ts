import { appendFileSync, readSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { StringDecoder } from "node:string_decoder";
import { errorCode, PRIVATE_FILE_MODE } from "@bestir/machine";
import type { Command } from "@bestir/protocol";
import { type IPty, spawn } from "node-pty";
import { SCREEN_SIZE } from "./screen.ts";

/** More than a kernel holds for a PTY, and an end to a survivor that keeps on printing. */
const LEFTOVER_READS_MAX = 64;
const READ_SIZE_BYTES = 64 * 1024;
const COPY_SIZE_MAX_BYTES = 64 * 1024 * 1024;
const FULL = "\n[Bestir keeps 64 MiB of a command's output. `bestir screen` shows how it ends.]\n";

/** What node-pty's Unix terminal has but does not declare. The version is pinned. */
interface UnixPty extends IPty {
  readonly fd: number;
  readonly _socket: Socket;
}

/** Starts a command in a new PTY. `listener` gets all that it prints, up to the last byte. */
export function openPty(command: Command, cwd: string, listener: (data: string) => void): IPty {
  const copy = command.outputFile === undefined ? null : outputCopy(command.outputFile);
  const onOutput = (data: string): void => {
    copy?.(data);
    listener(data);
  };
  const [file, args] =
    command.stdin === undefined
      ? [command.file, command.args]
      : ["/bin/sh", ["-c", 'exec "$@" < "$0"', command.stdin, command.file, ...command.args]];
  const pty = spawn(file, args, {
    name: "xterm-256color",
    cols: SCREEN_SIZE.columns,
    rows: SCREEN_SIZE.rows,
    cwd,
    env: command.env,
  }) as UnixPty;

  // Decoding happens here, so that a character split between the two ways of reading stays whole.
  const decoder = new StringDecoder("utf8");
  const socket = pty._socket;
  socket.setEncoding("latin1");
  pty.onData((data) => onOutput(decoder.write(Buffer.from(data, "latin1"))));

  // When a process exits, the stream closes with output still unread in the kernel. That output
  // is the end of a command's text, which is the part that its parent is told.
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    if (!socket.destroyed) {
      // Reading a paused stream hands what it holds to the listener above.
      while (socket.readableLength > 0 && socket.read() !== null);
      for (const bytes of leftovers(pty.fd)) onOutput(decoder.write(bytes));
    }
    return destroy(error);
  };
  return pty;
}

/** Writes what fits without waiting, and says how much that was. A closed PTY swallows it all. */
export function writeToPty(pty: IPty, bytes: Buffer): number {
  const { fd, _socket: socket } = pty as UnixPty;
  // The number of a closed descriptor may be another file's by now.
  if (socket.destroyed) return bytes.length;
  try {
    return writeSync(fd, bytes);
  } catch (error) {
    return errorCode(error) === "EAGAIN" ? 0 : bytes.length;
  }
}

function* leftovers(fd: number): Generator<Buffer> {
  const buffer = Buffer.alloc(READ_SIZE_BYTES);
  for (let reads = 0; reads < LEFTOVER_READS_MAX; reads++) {
    let size: number;
    try {
      size = readSync(fd, buffer);
    } catch {
      // EIO and EAGAIN are how a PTY says that it is empty.
      return;
    }
    if (size === 0) return;
    yield buffer.subarray(0, size);
  }
}

/** Gives the way to add a terminal's output to a file. A copy that fails stops, and costs the terminal nothing. */
function outputCopy(path: string): (data: string) => void {
  let room = COPY_SIZE_MAX_BYTES;
  const add = (data: string): void => {
    if (room < 0) return;
    room -= Buffer.byteLength(data);
    try {
      // At once, so that whoever hears of the exit finds all of it.
      appendFileSync(path, room < 0 ? FULL : data, { mode: PRIVATE_FILE_MODE });
    } catch {
      room = -1;
    }
  };
  // A command that prints nothing has a copy too.
  add("");
  return add;
}
