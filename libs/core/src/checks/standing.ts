import type { CheckResult } from "@bestir/protocol";
import type { Item } from "../ledger/state.ts";

const NOT_RUN = { result: "unknown", summary: "not run yet", output: "", pending: true } as const;

/**
 * An item's own checks, and those that the items before it left unmet. So no follow-up, and no
 * reopening after a failure, sheds one.
 */
export function checksOf(item: Item): string[] {
  const lists = [item.dispatch.checks ?? []];
  for (let earlier = item.previous; earlier !== null; earlier = earlier.previous) {
    const kind = earlier.outcome?.kind ?? "superseded";
    if (kind !== "superseded" && kind !== "failed") break;
    lists.push(earlier.dispatch.checks ?? []);
  }
  return [...new Set(lists.reverse().flat())];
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

/** One failure is enough, and only passes all round are a pass. */
export function verdictOf(results: readonly CheckResult[]): CheckResult["result"] {
  if (results.some(({ result }) => result === "fail")) return "fail";
  return results.every(({ result }) => result === "pass") ? "pass" : "unknown";
}
