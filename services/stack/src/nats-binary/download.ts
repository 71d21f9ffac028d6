import { messageOf } from "@bestir/protocol";

export interface DownloadOptions {
  sizeMaxBytes: number;
  /** The longest silence. A slow transfer that keeps moving is left to finish. */
  stallTimeoutMs: number;
  /** `totalBytes` is null when the server does not say. */
  onBytes?: (receivedBytes: number, totalBytes: number | null) => void;
}

/** Downloads into memory, so that nothing reaches the disk before the caller has checked it. */
export async function download(url: string, options: DownloadOptions): Promise<Buffer> {
  const controller = new AbortController();
  const stall = setTimeout(
    () => controller.abort(new Error(`nothing arrived for ${options.stallTimeoutMs / 1000} s`)),
    options.stallTimeoutMs,
  );
  try {
    const response = await fetch(url, { signal: controller.signal });
    if (!response.ok || response.body === null) throw new Error(`HTTP ${response.status}`);
    const totalBytes = Number(response.headers.get("content-length")) || null;
    const chunks: Uint8Array[] = [];
    let receivedBytes = 0;
    for await (const chunk of response.body) {
      stall.refresh();
      receivedBytes += chunk.length;
      if (Math.max(receivedBytes, totalBytes ?? 0) > options.sizeMaxBytes) {
        throw new Error(`it is larger than ${options.sizeMaxBytes} bytes`);
      }
      chunks.push(chunk);
      options.onBytes?.(receivedBytes, totalBytes);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw new Error(`downloading ${url} failed: ${causeOf(error)}`);
  } finally {
    clearTimeout(stall);
    // An unread body would hold its socket, and with it the process, open.
    controller.abort();
  }
}

/** fetch says only "fetch failed" or "terminated", and keeps the reason in `cause`. */
function causeOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  // When every address of a host fails, the cause is a list with no message of its own.
  return messageOf((cause instanceof AggregateError ? cause.errors[0] : cause) ?? error);
}
