import { constants } from "node:os";

const SIGNAL_EXIT_BASE = 128;

/** The exit code by which a shell would tell of this signal. */
export function exitCodeOf(signal: NodeJS.Signals): number {
  return SIGNAL_EXIT_BASE + constants.signals[signal];
}
