import { open, stat } from "node:fs/promises";

/** A record can run to hundreds of megabytes, and only its end says what is happening now. */
const TAIL_SIZE_BYTES = 256 * 1024;

/**
 * Gives the way to learn what the last lines of a file say, which costs little if it is unchanged.
 * The first of those lines and the last may be cut. With no file, the answer is `absent`.
 */
export function tailReader<T>(
  locate: () => Promise<string | null>,
  absent: T,
  read: (lines: readonly string[], earlier: T) => T,
): () => Promise<T> {
  let last = { size: -1, value: absent };
  return async () => {
    const path = await locate();
    if (path === null) return absent;
    const { size } = await stat(path);
    if (size !== last.size) {
      last = { size, value: read((await tailOf(path, size)).split("\n"), last.value) };
    }
    return last.value;
  };
}

async function tailOf(path: string, size: number): Promise<string> {
  const length = Math.min(size, TAIL_SIZE_BYTES);
  const file = await open(path, "r");
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, size - length);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
