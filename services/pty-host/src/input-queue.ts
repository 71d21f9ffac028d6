import { Refusal } from "@bestir/protocol";

/** Keys and pastes that the program has not read. More is refused. */
const INPUT_BACKLOG_MAX_BYTES = 8 * 1024 * 1024;
/** A program that leaves this much unread is not waiting for the answer to a query. */
const REPLY_BACKLOG_MAX_BYTES = 64 * 1024;
const RETRY_MIN_MS = 1;
const RETRY_MAX_MS = 250;

/**
 * What waits to be written to a PTY. node-pty's own queue has no limit, and spins for as long as
 * the program does not read. This one joins small writes, and tries less and less often.
 */
export class InputQueue {
  readonly #write: (bytes: Buffer) => number;
  #pieces: Buffer[] = [];
  #sizeBytes = 0;
  #retryMs = RETRY_MIN_MS;

  /** `write` says how many bytes the PTY took, which is 0 when it is full. */
  constructor(write: (bytes: Buffer) => number) {
    this.#write = write;
  }

  addInput(data: string | Buffer): void {
    if (this.#sizeBytes > INPUT_BACKLOG_MAX_BYTES) {
      throw new Refusal("The program in that terminal is not reading its input. Wait, or end it.");
    }
    this.#add(Buffer.from(data));
  }

  addReply(reply: string): void {
    if (this.#sizeBytes <= REPLY_BACKLOG_MAX_BYTES) this.#add(Buffer.from(reply));
  }

  #add(bytes: Buffer): void {
    if (bytes.length === 0) return;
    if (this.#sizeBytes === 0) queueMicrotask(() => this.#flush());
    this.#pieces.push(bytes);
    this.#sizeBytes += bytes.length;
  }

  #flush(): void {
    const [first, second] = this.#pieces;
    const bytes = first && !second ? first : Buffer.concat(this.#pieces);
    const written = this.#write(bytes);
    this.#sizeBytes -= written;
    this.#pieces = this.#sizeBytes === 0 ? [] : [bytes.subarray(written)];
    this.#retryMs = written > 0 ? RETRY_MIN_MS : Math.min(this.#retryMs * 2, RETRY_MAX_MS);
    if (this.#sizeBytes > 0) setTimeout(() => this.#flush(), this.#retryMs).unref();
  }
}
