import type { CheckEntry, CheckResult, Finding } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import { hasHeardAll } from "../sessions/outcomes.ts";
import { type DoneClaim, isCommand, uncheckedDone } from "../sessions/session.ts";
import { isUnreadable } from "./results.ts";

const RECHECK_DELAY_MIN_MS = 1_000;
/** A check that cannot be read at all is tried this many times less often than one that is pending. */
const UNREADABLE_PATIENCE = 10;

/** The `done` whose checks are to be run now, or watched. */
export function checksDue(session: Session): DoneClaim | null {
  const claim = uncheckedDone(session);
  return claim !== null && hasHeardAll(session, claim.report) ? claim : null;
}

/** The entry to store for what was found, or null if nothing has changed. */
export function nextRound(
  session: Session,
  { item, report }: DoneClaim,
  results: CheckResult[],
  at: number,
): CheckEntry | null {
  const last = item.rounds.get(report.id);
  // Output is left out, since it may hold the time of day.
  const gist = (list: readonly CheckResult[]): string =>
    JSON.stringify(
      list.map(({ check, result, summary, stopped }) => [check, result, summary, !stopped]),
    );
  if (last !== undefined && gist(last.results) === gist(results)) return null;
  const round = (last?.round ?? 0) + 1;
  return { ...headerFor(session, at, item), type: "check", report: report.id, round, results };
}

/** How long to leave the unknown ones alone, after this many looks. */
export function recheckDelayMs(
  results: readonly CheckResult[],
  looks: number,
  pollMs: number,
): number {
  const unreadable = results.some(isUnreadable);
  const delayMaxMs = pollMs * (unreadable ? UNREADABLE_PATIENCE : 1);
  return Math.min(RECHECK_DELAY_MIN_MS * 2 ** (looks - 1), delayMaxMs);
}

/**
 * `exit:NAME N`, which the log alone answers. It is about the latest run of that name when the `done`
 * was reported, so a child that is reopened before anybody looks changes nothing.
 */
export function exitFinding(session: Session, seq: number, name: string, code: number): Finding {
  const runs = session.children
    .filter((child) => child.spec.name === name && isCommand(child))
    .flatMap(({ items }) => items);
  const place = runs.findLastIndex(({ dispatch }) => dispatch.seq < seq);
  const latest = runs[place];
  if (latest === undefined) {
    return { result: "fail", summary: "no exec child of that name has been run", output: "" };
  }
  const { outcome } = runs.slice(place).find((run) => run.outcome?.kind !== "superseded") ?? latest;
  if (outcome === null) {
    return { result: "unknown", summary: "it has not ended", output: "", pending: true };
  }
  const { exitCode, kind, text } = outcome;
  const summary = exitCode === undefined ? `${kind}, with no exit code` : `exit code ${exitCode}`;
  return exitCode === code
    ? { result: "pass", summary, output: "" }
    : { result: "fail", summary, output: text };
}
