// Which checks an item has, how they stand, and how their results are put into words.

import type { CheckResult } from "@bestir/protocol";
import { isReviewCheck, landingCheck, targetOf } from "../landing/gate.ts";
import type { Item, Session } from "../ledger/state.ts";
import { oneLine } from "../text.ts";

const CHECK_SHOWN_LENGTH_MAX = 120;
const NOT_RUN = { result: "unknown", summary: "not run yet", output: "", pending: true } as const;

/**
 * An item's own checks, and those that the items before it left unmet. So no follow-up, and no
 * reopening after a failure, sheds one. Work that lands keeps them all, or a follow-up could turn
 * the target red. Reviews come after the rest, and the landing comes last.
 */
export function checksOf(item: Item): string[] {
  const target = targetOf(item);
  const lists = [item.dispatch.checks ?? []];
  for (let earlier = item.previous; earlier !== null; earlier = earlier.previous) {
    const kind = earlier.outcome?.kind ?? "superseded";
    if (kind !== "superseded" && kind !== "failed" && target === null) break;
    lists.push(earlier.dispatch.checks ?? []);
  }
  const checks = [...new Set(lists.reverse().flat())];
  checks.sort((a, b) => Number(isReviewCheck(a)) - Number(isReviewCheck(b)));
  return target === null ? checks : [...checks, landingCheck(target)];
}

/** How each of the item's checks stands for one `done`. */
export function resultsFor(item: Item, report: string | undefined): CheckResult[] {
  const found = item.rounds.get(report ?? "")?.results ?? [];
  return checksOf(item).map(
    (check) => found.find((result) => result.check === check) ?? { check, ...NOT_RUN },
  );
}

/** How they stand for the latest `done`. */
export function latestResults(item: Item): CheckResult[] {
  const decisive = item.rounds.has(item.outcome?.cause ?? "") ? item.outcome?.cause : undefined;
  return resultsFor(item, decisive ?? item.reports.findLast(({ kind }) => kind === "done")?.id);
}

/** One failure fails them all, and they pass only if every one has. */
export function verdictOf(results: readonly CheckResult[]): CheckResult["result"] {
  if (results.some(({ result }) => result === "fail")) return "fail";
  return results.every(({ result }) => result === "pass") ? "pass" : "unknown";
}

/** Whether the check could not be read at all, as opposed to being read and still undecided. */
export function isUnreadable({ result, pending }: CheckResult): boolean {
  return result === "unknown" && !pending;
}

export function describeResult({ check, summary }: CheckResult): string {
  return `${JSON.stringify(oneLine(check, CHECK_SHOWN_LENGTH_MAX))}: ${summary}`;
}

/** The evidence for a `done`: its checks, or for a command that has none, its exit code. */
export function evidenceOf(results: readonly CheckResult[], exitCode: number | undefined): string {
  if (results.length > 0) return `Checks passed. ${results.map(describeResult).join("; ")}.`;
  return exitCode === undefined ? "Self-reported: no check was set." : `Exit code ${exitCode}.`;
}

/** Each check that failed, with its output. */
export function failuresIn(results: readonly CheckResult[]): string {
  return results
    .filter(({ result }) => result === "fail")
    .map((failure) => `Check failed. ${describeResult(failure)}.\n${failure.output}`.trimEnd())
    .join("\n\n");
}

/** An author that was still at work while its checks ran may have changed one of these itself. */
export function leftOutNote(results: readonly CheckResult[]): string {
  const files = new Set(results.flatMap(({ leftOut = [] }) => leftOut));
  if (files.size === 0) return "";
  return `\n\nThese changed while the checks ran, so Bestir commits them only if you change them again: ${[...files].join(", ")}`;
}

/** Whether a `done` was refused or accepted. An author that overtook it had gone on working. */
export function wasDecided({ items }: Session, report: string): boolean {
  return items.some(({ verdicts, outcome }) => verdicts.has(report) || outcome?.cause === report);
}
