import type { Session } from "../ledger/state.ts";

/** How Node, node-pty and git say that the machine is out of files, processes, memory or PTYs. */
const SHORTAGE =
  /\b(EMFILE|ENFILE|EAGAIN|ENOMEM|forkpty|posix_openpt)\b|too many open files|resource temporarily unavailable|cannot allocate memory/i;
const RETRY_DELAY_MIN_MS = 250;
const RETRY_DELAY_MAX_MS = 30_000;
/** About eight hours of tries. After that, a shortage counts like any other failure to launch. */
const FREE_TRIES_MAX = 960;

/** Whether a launch that failed like this is only to be delayed, at the cost of none of its tries. */
export function isPassingShortage(session: Session, reason: string): boolean {
  return SHORTAGE.test(reason) && shortagesInARow(session) < FREE_TRIES_MAX;
}

/** How long after its last launch a session is to wait for the machine. 0 if that met no shortage. */
export function shortageDelayMs(session: Session): number {
  const count = shortagesInARow(session);
  return count === 0 ? 0 : Math.min(RETRY_DELAY_MIN_MS * 2 ** (count - 1), RETRY_DELAY_MAX_MS);
}

function shortagesInARow({ attempts }: Session): number {
  const other = attempts.findLastIndex(
    ({ result }) => result !== null && !(result.type === "miss" && SHORTAGE.test(result.reason)),
  );
  return attempts.slice(other + 1).filter(({ result }) => result !== null).length;
}
