/**
 * A failure that a person can act on. Its message is one line that names the cause and the remedy,
 * and is shown as it is, with no stack trace.
 */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** A refusal because an ID stands for nothing. */
export class NotFound extends Refusal {
  /** The ID, where an archived session may yet hold something by it. */
  reference?: string;
}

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

/** Nobody answered, or the answer was a passing fault. The request may have had its effect. */
export class Unavailable extends Error {
  override readonly name: string = "Unavailable";
  /** What to do, where it is not this machine's own stack that is silent. */
  remedy?: string;
  /** Set if work may have started: a repeat of the call with this key starts nothing twice. */
  key?: string;
}

/** The service is there, and has answered that it cannot do this just now. */
export class Failed extends Unavailable {}

/** For a `catch`: gives `fallback` if nobody answered, and throws anything else. */
export function ifUnavailable<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Unavailable) return fallback;
    throw error;
  };
}
