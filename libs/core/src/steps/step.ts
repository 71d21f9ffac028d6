import type { Entry, ReportEntry } from "@bestir/protocol";
import { type Attempt, headerFor, type Item, type Session } from "../ledger.ts";

export interface Timing {
  readonly patienceMs: number;
  readonly lingerMs: number;
}

/** One thing for the runner to do, after which it looks again. */
export type Step =
  | { do: "record"; entry: Entry }
  /** Starts a process with these messages as its first turn. A revival spends the budget. */
  | { do: "launch" | "revive"; messages: string[] }
  /** Stores a warm attempt. Posting it is the next step, which any runner can take. */
  | { do: "send"; terminal: string; messages: string[] }
  | { do: "post"; attempt: Attempt }
  | { do: "end"; terminal: string; force: boolean; reason: string }
  | { do: "release"; terminal: string }
  /** Something is expected of the agent that only another look will show. */
  | { do: "watch" }
  /** Nothing to do until the ledger or the terminal changes, or this time has passed. */
  | { do: "rest"; forMs: number | null };

/** A report on the agent's behalf, or null if it has been made or the item is over. */
export function speakFor(
  session: Session,
  item: Item,
  now: number,
  id: string,
  kind: ReportEntry["kind"],
  text: string,
  exitCode: number | null = null,
): Step | null {
  if (item.outcome !== null || item.reports.some((report) => report.id === id)) return null;
  const report = { type: "report", id, kind, text, by: "runner" } as const;
  return record({ ...headerFor(session, now, item), ...report, exitCode: exitCode ?? undefined });
}

export function miss(
  session: Session,
  { entry: { attempt } }: Attempt,
  now: number,
  reason: string,
  counts: boolean = true,
): Step {
  return record({ ...headerFor(session, now), type: "miss", attempt, counts, reason });
}

export function record(entry: Entry): Step {
  return { do: "record", entry };
}

export function rest(forMs: number | null): Step {
  return { do: "rest", forMs };
}
