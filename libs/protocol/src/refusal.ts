/**
 * A failure that a person can act on. Its message is one line that names the cause and the remedy,
 * and is shown as it is, with no stack trace.
 */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
