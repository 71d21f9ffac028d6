/**
 * A failure that a person can act on. Its message is one line that names the cause and the remedy,
 * and is shown as it is, with no stack trace.
 */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** A refusal because an ID stands for nothing. */
export class NotFound extends Refusal {}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's own words for a full disk, and nats-server's for that and for a full store. */
const OUT_OF_SPACE =
  /ENOSPC|EDQUOT|no space left on device|disk quota exceeded|insufficient (storage )?resources|maximum messages exceeded/;

export function isOutOfSpace(error: unknown): boolean {
  return !(error instanceof Refusal) && OUT_OF_SPACE.test(messageOf(error));
}
