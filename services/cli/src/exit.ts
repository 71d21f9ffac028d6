/** The exit codes of the command contract. */
export const EXIT = { success: 0, refused: 1, usage: 2, timeout: 124 } as const;

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** A command line that makes no sense, whatever the state of the fleet. */
export class UsageError extends Error {}

/** For a command that runs until it is told to stop, and then ends cleanly. */
export function untilInterrupted(): AbortController {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.once(signal, () => stop.abort());
  return stop;
}

/** For a command with a throwaway fleet. No signal, and no reader that leaves, keeps it from cleaning up. */
export function interruptionOf(...streams: NodeJS.WriteStream[]): AbortSignal {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stop.abort());
  for (const stream of streams) stream.removeAllListeners("error").on("error", () => stop.abort());
  return stop.signal;
}
