import type { TerminalEnd, TerminalInfo } from "@bestir/protocol";

/** How long a terminal whose shell has exited can still be read and woken. */
export const EXITED_KEPT_MS = 60 * 60_000;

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
