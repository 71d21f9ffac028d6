/** The exit codes of the command contract. */
export const EXIT = { success: 0, refused: 1, usage: 2, timeout: 124 } as const;

/** A command line that makes no sense, whatever the state of the fleet. */
export class UsageError extends Error {}

/** For a command that runs until it is told to stop, and then ends cleanly. */
export function untilInterrupted(): AbortController {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stop.abort());
  return stop;
}
