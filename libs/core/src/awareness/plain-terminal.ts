import type { TerminalEnd, TerminalInfo } from "@bestir/protocol";

/** How long a terminal whose shell has exited can still be read and woken. */
export const EXITED_KEPT_MS = 60 * 60_000;

/** At a reboot, a shell may be signalled this long before pty-host is. */
export const SHUTDOWN_LEAD_MS = 5_000;

/** Whether a plain terminal has ended by the same shutdown that stops pty-host at `now`. */
export function endedByShutdown(
  { exit, shell, ending, exitedAt }: TerminalInfo,
  now: number,
): boolean {
  if (shell === undefined || ending !== undefined || exitedAt === undefined) return false;
  return exit !== null && exit.signal !== null && now - exitedAt <= SHUTDOWN_LEAD_MS;
}

/** Null while its process runs. */
export function endOf({ exit, shell, ending }: TerminalInfo): TerminalEnd | null {
  if (exit === null) return null;
  if (shell === undefined) return "exited";
  return ending ?? (exit.code === null && exit.signal === null ? "lost" : "exited");
}

export type Upkeep = { do: "restore" } | { do: "release" } | { do: "rest"; forMs: number | null };

/** What a runner does about a terminal unasked. A session's terminal is left to its claim. */
export function upkeepOf(terminal: TerminalInfo, now: number): Upkeep {
  const end = terminal.shell === undefined ? null : endOf(terminal);
  switch (end) {
    case null:
    case "sleeping":
      return { do: "rest", forMs: null };
    case "lost":
      return { do: "restore" };
    case "closed":
      return { do: "release" };
    case "exited": {
      const forMs = (terminal.exitedAt ?? 0) + EXITED_KEPT_MS - now;
      return forMs > 0 ? { do: "rest", forMs } : { do: "release" };
    }
  }
}
