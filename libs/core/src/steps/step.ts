import type {
  ApprovalEntry,
  Decision,
  Entry,
  ExitEntry,
  HaltMode,
  ReportEntry,
  SweepEntry,
} from "@bestir/protocol";
import { type Attempt, headerFor, type Item, type Session } from "../ledger/state.ts";
import { unmetDependencies } from "../plans/dependencies.ts";
import type { Occasion } from "../sessions/session.ts";
import { isHalted } from "../wakes/turn.ts";

export interface Timing {
  /** How long an idle agent may leave a warm turn unrecorded, or a recorded one unanswered. */
  readonly patienceMs: number;
  /** How long an idle session keeps its process. */
  readonly parkAfterMs: number;
  /** How long after an unexplained stop the agent is asked for a report. */
  readonly gateDelayMs: number;
  /** How long an agent may be silent in mid-turn. */
  readonly stallAfterMs: number;
  /** How long a wait that nothing can end goes on before the parent is told. */
  readonly waitGraceMs: number;
  /** How long a background task alone may explain a stop. */
  readonly backgroundLimitMs: number;
  /** How long a launch may stand at a dialog. */
  readonly dialogLimitMs: number;
  /** How long an outage of the model's service is first waited out. */
  readonly apiRetryMs: number;
}

export interface Policy extends Timing {
  readonly halt: HaltMode;
  /** Whether the session is in line behind its host's cap. */
  readonly inLine?: boolean;
}

/** Whether no turn may go in for now. */
export function isHeld(session: Session, { halt, inLine }: Policy): boolean {
  return inLine === true || isHalted(session, halt) || unmetDependencies(session).length > 0;
}

/** One thing for the runner to do, after which it looks again. */
export type Step =
  | { do: "record"; entry: Entry }
  /** Starts a process with these messages as its first turn. A revival spends the budget. */
  | { do: "launch"; messages: string[] }
  | { do: "revive"; messages: string[] }
  /** Stores a warm attempt. Posting it is the next step, which any runner can take. */
  | { do: "send"; terminal: string; messages: string[]; inTurn?: true }
  | { do: "post"; attempt: Attempt }
  /** Hands the agent a decision for each part. With null, it is to ask in its terminal instead. */
  | { do: "decide"; approval: ApprovalEntry; decisions: Decision[] | null }
  /** `orphans` takes in what has left the agent's own tree of processes, such as a daemon. */
  | { do: "end"; terminal: string; force: boolean; orphans: boolean; reason: string }
  | { do: "release"; terminal: string; orphans: boolean }
  /** Clears away the files of a launch that never happened, and stores its end. */
  | { do: "abandon"; exit: ExitEntry }
  /** Ends whatever the processes of a finished session left running, and stores that. */
  | { do: "sweep"; entry: SweepEntry }
  /** Something is about to change that only another look will show. */
  | { do: "watch" }
  /** Nothing to do until the ledger, the halt or the terminal changes, or this time has passed. */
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

/** A report on the agent's behalf about something that can happen again, as a block can. */
export function speakAgain(
  session: Session,
  item: Item,
  now: number,
  occasion: Occasion,
  kind: ReportEntry["kind"],
  text: string,
): Step | null {
  // The id is the only place where the occasion is stored.
  return speakFor(session, item, now, `${occasion}-${item.id}-${item.reports.length}`, kind, text);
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

/** Lifts a `blocked` report or a fault. */
export function unblock(
  session: Session,
  { id, item }: { id: string; item: string },
  now: number,
): Step {
  return record({ ...headerFor(session, now), item, type: "unblock", report: id });
}

export function record(entry: Entry): Step {
  return { do: "record", entry };
}

export function rest(forMs: number | null): Step {
  return { do: "rest", forMs };
}
